"""What a server does round the goal loop: preemption, leases, resets and time-outs.

It never waits and reads no clock. Times are seconds on one steady clock, which may be a simulated one.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from plangan_core.cell.roadmap import roadmaps
from plangan_core.errors import InputError
from plangan_core.runtime.drive import Drive
from plangan_core.runtime.goal import Approach, Goal, Outcome, Result
from plangan_core.runtime.planner import Planner
from plangan_core.runtime.protocol import HOLD, Command, Step

_STREAM_GAP_S = 1.5  # between goals that are one goal sent again and again
_RETRY_AFTER_S = 5.0  # when such a goal has been blocked


@dataclass(frozen=True, kw_only=True)
class Request:
    goal: Goal
    on_result: Callable[[Result, int], object]  # it is also given the episode, or 0 if the robot was never seen
    lease_s: float = 0.0  # 0 is none
    episode: int = 0  # 0 is any


@dataclass
class _Run:
    """The arm's motion, which may outlast one request after another."""

    drive: Drive
    request: Request
    episode: int  # 0 until known
    stale_at: float
    lease_ends_at: float = math.inf
    primed: bool = False  # a step has come in since the first request did
    command: Command | None = None  # the latest sent
    taken_back: bool = False  # that command, so the robot may have obeyed only a part of it
    resent: bool = False  # its goal is one of a stream


@dataclass(frozen=True)
class _Blockage:
    run: _Run
    result: Result
    at: float


class Supervisor:
    def __init__(
        self, planner: Planner, send: Callable[[Command], object], start_timeout_s: float, step_timeout_s: float
    ) -> None:
        self._planner, self._send = planner, send
        self._start_timeout_s, self._step_timeout_s = start_timeout_s, step_timeout_s
        if planner.task.cell:  # now, since among many obstacles it takes longer than a goal waits for its first step
            roadmaps(planner.task.cell)
        self._run: _Run | None = None
        self._noise_m = 0.0  # of the robot, as last reported
        self._active_at = -math.inf  # when a goal last came, or last had a step
        self._blockage: _Blockage | None = None  # of a goal that is still being sent
        self._latest: Drive | None = None  # of the latest request

    @property
    def drive(self) -> Drive | None:
        """Of the active goal."""
        return self._run.drive if self._run else None

    def begin(self, now: float, request: Request) -> Drive:
        """Preempt the active goal, with no break in the arm's motion. An InputError leaves that goal running."""
        if not 0 <= request.lease_s < math.inf:
            raise InputError(f"lease must be finite and not negative, got {request.lease_s}")
        drive = Drive(self._planner, request.goal, self._noise_m)
        if now - self._active_at > _STREAM_GAP_S:
            self._blockage = self._latest = None
        again, self._latest, self._active_at = self._latest and self._latest.resembles(drive.goal), drive, now
        if (run := self._run) is None:
            # A goal that ended before it was sent again counts too, unless it asks for an approach, as a retry does.
            resent = bool(again and (self._blockage or drive.goal.approach == Approach.PLANNED))
            self._run = run = _Run(drive, request, request.episode, now + self._start_timeout_s, resent=resent)
        else:
            run.request.on_result(run.drive.result(Outcome.PREEMPTED, "a newer goal took over"), run.episode)
            run.resent = run.drive.resembles(drive.goal)
            if run.resent:
                run.drive.follow(drive.goal)
            else:
                run.drive = drive
            # A goal that has not moved the arm yet belongs to no episode.
            run.request, run.episode = request, request.episode or (run.episode if run.command else 0)
        self.renew_lease(now)
        return run.drive

    def renew_lease(self, now: float) -> None:
        if self._run:
            self._run.lease_ends_at = now + (self._run.request.lease_s or math.inf)

    def observe(self, now: float, step: Step) -> bool:
        """Answer a step of the robot's, and say whether that took a new command."""
        if 0 <= step.noise_m < math.inf:
            self._noise_m = step.noise_m
        self.watch(now)
        if (run := self._run) is None:
            return False
        if not run.primed:
            run.primed = True  # this one may have been on its way before the goal was
        elif step.safety.fault:
            self.interrupt(Outcome.INVALID_OBSERVATION, step.safety.fault)
        elif run.episode not in (0, step.episode):
            self.interrupt(Outcome.RESET, "the robot was reset")
        elif now > run.lease_ends_at:  # unanswered, the arm holds; but it is not the robot that is silent
            run.stale_at = max(run.stale_at, now + self._step_timeout_s)
        elif run.command and step.step <= run.command.step:
            self._send(run.command)  # a lockstep bridge has not had it yet
        else:
            return self._answer(now, run, step)
        return False

    def watch(self, now: float) -> None:
        """Call this often, since steps may cease."""
        if (run := self._run) is None:
            return
        if (overdue_s := now - run.lease_ends_at) > self._step_timeout_s:
            self.interrupt(Outcome.LAPSED, f"the client sent no keep_alive for {run.request.lease_s + overdue_s:.1f} s")
        elif now > run.stale_at:
            self.interrupt(
                Outcome.STALE_OBSERVATION, "no new observation arrived in time: is the bridge up and enabled?"
            )
        elif overdue_s > 0:  # the client may only be held up, so the arm stops and the goal waits
            self._take_back_command(run)

    def interrupt(self, outcome: Outcome, message: str) -> None:
        """End the active goal, if there is one."""
        if run := self._run:
            self._finish(run, run.drive.result(outcome, message))

    def _answer(self, now: float, run: _Run, step: Step) -> bool:
        run.episode, self._active_at = step.episode, now
        if run.command is None and (known := self._known_blockage(now, run.drive, step)):
            self._finish(run, known)
            return False
        follows = run.command is None or (step.step == run.command.step + 1 and not run.taken_back)
        answer = run.drive.step(step, follows=follows)
        if isinstance(answer, Result):
            self._blockage = _Blockage(run, answer, now) if run.resent and answer.outcome is Outcome.BLOCKED else None
            self._finish(run, answer)
            return False
        run.stale_at = now + (self._step_timeout_s if run.command else self._start_timeout_s)
        run.command, run.taken_back = Command(step.episode, step.step, answer), False
        self._send(run.command)
        return True

    def _known_blockage(self, now: float, drive: Drive, step: Step) -> Result | None:
        """A goal that is sent again and again must not ram the arm into the same obstacle again and again."""
        blockage, task = self._blockage, drive.task
        if blockage is None or now - blockage.at > _RETRY_AFTER_S:
            return None
        position = task.goals.achieved(step.observation)
        unmoved = task.goals.error(position, blockage.result.position) < task.length_scale_m / 5
        if not (unmoved and blockage.run.episode == step.episode and blockage.run.drive.resembles(drive.goal)):
            return None
        distance_m = task.goals.error(position, drive.goal.target)
        if distance_m < drive.goal.tolerance_m and drive.goal.yaw is None:
            return None
        return replace(blockage.result, path=position[None], distance_m=distance_m, steps=0)

    def _take_back_command(self, run: _Run) -> None:
        """On a slow arm it would run for a good while yet."""
        if run.command and not run.taken_back:
            run.taken_back = True
            self._send(run.command._replace(action=HOLD))

    def _finish(self, run: _Run, result: Result) -> None:
        self._run = None
        try:
            self._take_back_command(run)
        finally:
            run.request.on_result(result, run.episode)

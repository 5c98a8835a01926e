"""Small goal environments whose true structure is known, and the disguises that they may wear."""

import ctypes

import gymnasium
import numpy as np
from gymnasium import spaces

KEYS = ("observation", "achieved_goal", "desired_goal")
# What each entry is, in the order of the plain environment.
ENTRIES = ("hand x", "hand y", "puck x", "puck y", "hand vx", "hand vy", "puck vx", "puck vy", "constant")
TOLERANCE, CONTACT = 0.05, 0.05


def dict_space(entries, axes):
    sizes = zip(KEYS, (entries, axes, axes), strict=True)
    return spaces.Dict({key: spaces.Box(-np.inf, np.inf, (size,), np.float64) for key, size in sizes})


class Puck(gymnasium.Env):
    """A round hand pushes a puck on a plane. With a `limp`, the hand is that much slower toward -x."""

    action_space = spaces.Box(-1, 1, (3,))  # the last does nothing
    observation_space = dict_space(len(ENTRIES), 2)

    def __init__(self, limp=0.0, dense=False, start=None):
        self.limp, self.dense, self.start = limp, dense, start

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hand, self.moves, self.goal = np.zeros(2), np.zeros(4), self.np_random.uniform(-0.15, 0.15, 2)
        self.puck = self.hand if self.start is None else np.array(self.start)
        while np.linalg.norm(self.puck) < 1.2 * CONTACT:
            self.puck = self.np_random.uniform(-0.12, 0.12, 2)
        return self.observe(), {}

    def step(self, action):
        move = 0.03 * np.clip(action[:2], -1, 1).astype(float)
        move[0] *= 1 - self.limp * (move[0] < 0)
        self.hand = self.hand + move
        gap = self.puck - self.hand
        pushed = gap * max(CONTACT / np.linalg.norm(gap) - 1, 0)
        self.puck, self.moves = self.puck + pushed, np.append(move, pushed)
        info = {"is_success": np.linalg.norm(self.puck - self.goal) < TOLERANCE}
        return self.observe(), self.compute_reward(self.puck, self.goal, {}), False, False, info

    def observe(self):
        return dict(zip(KEYS, (np.r_[self.hand, self.puck, self.moves, 7.0], self.puck, self.goal), strict=True))

    def compute_reward(self, achieved, desired, info):
        distance = np.linalg.norm(achieved - desired)
        return -distance if self.dense else -float(distance > TOLERANCE)


class Disguised(gymnasium.Wrapper):
    """Its entries and actions are shuffled, flipped and rescaled, and two entries of noise are among them."""

    def __init__(self, env, seed):
        super().__init__(env)
        rng, (entries,), (actions,) = (
            np.random.default_rng(seed),
            env.observation_space["observation"].shape,
            env.action_space.shape,
        )
        self.order = rng.permutation(entries + 2)  # entry i shows the plain entry order[i]
        self.factors = rng.choice([-1, 1], entries + 2) * 10 ** rng.uniform(-2, 2, entries + 2)
        self.action_order, self.action_factors = (
            rng.permutation(actions),
            rng.choice([-1, 1], actions) * rng.uniform(0.1, 10, actions),
        )
        self.action_space = spaces.Box(*np.float32([-np.abs(self.action_factors), np.abs(self.action_factors)]))
        self.observation_space = dict_space(entries + 2, *env.observation_space["desired_goal"].shape)

    def reset(self, **options):
        start, info = self.env.reset(**options)
        return self.disguise(start), info

    def step(self, action):
        step, *rest = self.env.step((action / self.action_factors)[self.action_order])
        return self.disguise(step), *rest

    def disguise(self, step):
        padded = np.append(step["observation"], self.np_random.normal(size=2))
        return step | {"observation": padded[self.order] * self.factors}


class Cliff(gymnasium.Env):
    """A point that falls off beyond |x| = 1. Success is a weighted sum of errors, in which the third does not count."""

    action_space = spaces.Box(-1, 1, (3,))
    observation_space = dict_space(3, 3)

    def __init__(self, width=0.1):
        self.width = width

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.goal = self.np_random.uniform(-0.9, 0.9, (2, 3))
        return self.observe(), {}

    def step(self, action):
        self.place = self.place + 0.1 * action
        reward = self.compute_reward(self.place, self.goal, {})
        return self.observe(), reward, bool(reward or abs(self.place[0]) > 1), False, {"success": bool(reward)}

    def observe(self):
        return dict(zip(KEYS, (self.place, self.place, self.goal), strict=True))

    def compute_reward(self, achieved, desired, info):
        return float(np.abs(achieved - desired) @ [1, 0.25, 0] < self.width)


def loud_puck():
    print("from Python")
    ctypes.CDLL(None).puts(b"from C")
    return Puck()


gymnasium.register("Puck-v0", Puck, max_episode_steps=50)
gymnasium.register("DisguisedPuck-v0", lambda: Disguised(Puck(), seed=3), max_episode_steps=50)
gymnasium.register("LoudPuck-v0", loud_puck, max_episode_steps=50)
gymnasium.register("Cliff-v0", Cliff)

"""Joint trajectories, the controller that takes them, tf's frames, and calibration."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from benchmarks.joints import contacts
from benchmarks.joints.audit import commanded
from benchmarks.joints.calibration import calibrate
from benchmarks.joints.cases import NOISE, joint_settings, planner_on
from plangan_core import Planner
from plangan_core.cell.arm_models import SHIPPED_ARMS, described_chain
from plangan_core.cell.kinematics import Kinematics
from plangan_core.cell.urdf import ArmDescription
from plangan_core.cell_evaluation import Demand, run_trial
from plangan_core.errors import InputError
from plangan_core.frames import Pose
from plangan_core.joints.stream import JointSettings, JointStream
from plangan_core.joints.trajectory import Trajectory
from plangan_core.robot.frame_tree import FrameTree, NotYetError
from plangan_core.runtime.box import Box
from plangan_core.runtime.goal import Outcome
from plangan_core.safety.layer import SafetyLayer, SafetySettings
from plangan_core.sim.cell_simulator import CellSimulator
from plangan_core.sim.trajectory_controller import TrajectoryController
from plangan_core.sim.world import World
from plangan_core.tasks import task_of

CELL = Planner.load("panda_t").task.cell
POSTURE = np.array(CELL.reach.posture)
Z = np.array([0.0, 0.0, 1.0])
URDF = SHIPPED_ARMS["ur5e"].read_text()


class Obedient:
    """A stream on an arm that does exactly as it is told. Every trajectory must suit the controller."""

    def __init__(self, chain=CELL.arm, posture=POSTURE, **changes):
        self.layer = SafetyLayer(SafetySettings(limits=Box((-9,) * 3, (9,) * 3), max_speed_m_s=1, tick_s=0.02))
        tip = Kinematics(chain, CELL.tool, 0 * posture).tip_pose
        self.stream, self.now, self.sent = (
            JointStream(chain, tip, np.zeros(3), self.layer, JointSettings(**changes)),
            1.0,
            [],
        )
        self.positions = np.append(posture, np.zeros(len(self.stream.names) - len(posture)))
        self.controller = TrajectoryController(self.stream.names, self.positions)
        self.pose = self.see(self.positions)
        self.stream.restart(self.now)

    def see(self, positions):
        return self.stream.see(dict(zip(self.stream.names, positions, strict=True)))

    def move(self, velocity, seconds, tick_s=0.02):
        for _ in range(round(seconds / tick_s)):
            self.sent.append(self.stream.follow(self.now, np.array(velocity, float)))
            self.controller.offer(self.now, self.sent[-1])
            self.now += tick_s
            self.positions, _ = self.controller.sample(self.now, self.positions, 0 * self.positions)
            self.pose = self.see(self.positions)


moves = st.tuples(
    st.tuples(*[st.floats(-1, 1)] * 3), st.sampled_from([0.04, 0.3, 1.5]), st.sampled_from([0.007, 0.02, 0.04])
)


@settings(max_examples=12)
@example([((0, 0, 0), 0.04, 0.02), ((0, 0, -1), 1.5, 0.007)], 30.0)  # into a joint's limit
@given(st.lists(moves, min_size=2, max_size=4), st.sampled_from([2.0, 30.0]))
def test_whatever_is_wanted_the_joints_keep_their_limits_and_every_trajectory_soon_rests(wanted, acceleration):
    arm = Obedient(max_acceleration=acceleration)
    for move in wanted:
        arm.move(*move)

    times, positions, speeds = commanded(arm.sent, len(POSTURE))
    low, high = np.array([joint.limits for joint in CELL.arm.joints]).T
    everywhere = np.concatenate([positions, *(each.positions for each in arm.sent)])
    assert ((low < everywhere) & (everywhere < high)).all()
    assert (np.abs(speeds) <= [joint.max_speed + 1e-9 for joint in CELL.arm.joints]).all()
    assert np.abs(np.diff(speeds, axis=0) / np.diff(times)[:, None]).max() < 1.001 * acceleration
    assert np.abs(np.diff(positions, axis=0) / np.diff(times)[:, None] - speeds[1:]).max() < 0.005 * acceleration
    assert max(each.times[-1] - each.times[1] for each in arm.sent) < 0.151


def test_the_tool_covers_what_it_is_told_and_a_gripper_keeps_its_turn():
    arm = Obedient(hold_spin=True)
    start = arm.pose

    arm.move((0, 0.08, 0), 2)
    arm.move((0, 0, 0), 0.5)

    np.testing.assert_allclose(arm.pose.position - start.position, [0, 0.16, 0], atol=3e-4)
    np.testing.assert_allclose(arm.pose.rotation, start.rotation, atol=0.01)


def test_the_safety_layer_is_slowed_toward_a_singularity():
    arm = Obedient()
    arm.move((0, 0, 0), 0.02)
    at_home = arm.layer.safe_speed_m_s

    arm.move((0.15, 0, 0), 5)

    assert arm.layer.safe_speed_m_s < at_home / 3


def test_a_tilted_tool_stays_put_until_it_is_told_to_move():
    arm = Obedient(posture=POSTURE + 0.1 * np.eye(7)[5])
    arm.move((0, 0, 0), 0.5)
    still = arm.positions

    arm.move((0, 0, 0.01), 1)

    np.testing.assert_allclose(still, POSTURE + 0.1 * np.eye(7)[5])
    assert arm.pose.rotation[2, 2] < -0.999


def test_an_arm_that_was_moved_by_hand_is_not_pulled_back():
    arm = Obedient()
    arm.move((0.05, 0, 0), 0.2)
    arm.move((0, 0, 0), 1.5)

    arm.see(moved := arm.positions + 0.03)

    np.testing.assert_allclose(arm.stream.follow(arm.now, np.zeros(3)).positions, np.tile(moved, (5, 1)))


def test_an_arm_that_hangs_below_its_command_does_not_sink():
    arm, sag = Obedient(), 0.03 * np.eye(7)[1]

    for tick in range(150):
        pushed = 0.02 * np.eye(7)[0] * (tick == 75)
        arm.see(arm.positions + sag + pushed)
        arm.move((0, 0, 0), 0.02)

    np.testing.assert_allclose(arm.positions, POSTURE + 0.02 * np.eye(7)[0])


def test_an_endless_joint_whose_reading_wraps_is_not_sent_the_long_way_round():
    chain = replace(CELL.arm, joints=(*CELL.arm.joints[:-1], replace(CELL.arm.joints[-1], limits=None)))
    arm = Obedient(chain, np.append(POSTURE[:-1], math.pi - 0.001))

    arm.see(arm.positions - math.tau * np.eye(7)[6])

    assert arm.stream.follow(arm.now, np.zeros(3)).positions[:, 6] == pytest.approx(math.pi - 0.001)


def test_a_held_joint_rides_along_and_can_be_sent_somewhere():
    arm = Obedient(held_joints=("jaw",))
    arm.move((0.05, 0, 0), 0.2)
    held = arm.positions[-1]

    arm.stream.hold_at("jaw", 1.5)
    arm.move((0, 0, 0), 1.5)

    assert (held, arm.positions[-1]) == (0, pytest.approx(1.5, abs=0.01))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"names": ("a",)}, "not exactly the controller's"),
        ({"velocities": np.ones((2, 2))}, "not at rest"),
        ({"times": np.array([0.0, 0.5])}, "ends in the past"),
        ({"times": np.array([2.0, 2.0])}, "strictly increase"),
    ],
)
def test_the_simulated_controller_rejects_what_the_real_one_does(change, cause):
    good = Trajectory(("b", "a"), np.array([0.0, 2.0]), np.array([[0.0, 0.0], [2.0, 0.0]]), np.zeros((2, 2)))
    (controller := TrajectoryController(("a", "b"), np.zeros(2))).offer(1.0, good)

    with pytest.raises(InputError, match=cause):
        controller.offer(1.0, replace(good, **change))
    assert controller.sample(1.0, np.zeros(2), np.zeros(2))[0].tolist() == [0, 1]


def test_a_first_point_that_is_not_due_is_headed_for_from_the_measured_state():
    (controller := TrajectoryController(("a",), np.zeros(1))).offer(
        0, Trajectory(("a",), np.ones(1), np.ones((1, 1)), np.zeros((1, 1)))
    )

    assert [controller.sample(time, np.array([0.4]), np.zeros(1))[0].item() for time in (0, 0.5)] == [
        0.4,
        pytest.approx(0.7),
    ]


def test_a_description_gives_back_its_arm_and_its_links_lead_to_its_tool():
    flange = Kinematics(CELL.arm, CELL.tool, 0 * POSTURE).tip_pose @ Pose.level((0.01, 0.02, -0.1), 0.7)
    description, tree = ArmDescription(CELL.arm, "base", "hand", flange), FrameTree()
    positions = dict(zip((joint.name for joint in CELL.arm.joints), POSTURE, strict=True))
    for parent, child, pose in [*description.moving_links(positions), description.mount]:
        tree.add(parent, child, None, (*pose.position, *pose.quaternion()))

    chain, read = described_chain(description.urdf(), "base", "hand", Z)
    seen = JointStream(chain, read, np.zeros(3), Obedient().layer, JointSettings()).see(positions)

    assert chain.joints == CELL.arm.joints
    np.testing.assert_allclose(seen.position, tree.lookup("base", "hand").position, atol=1e-6)
    np.testing.assert_allclose(seen.rotation, tree.lookup("base", "hand").rotation, atol=1e-6)


def test_an_arm_on_a_stand_is_read_in_its_own_base_frame():
    stand = '<link name="room"/><joint name="j" type="fixed"><parent link="room"/><child link="base_link"/>'
    mounted = URDF.replace("</robot>", stand + '<origin xyz="1 2 0.8" rpy="0 0 1"/></joint></robot>')

    (plain, _), (read, _) = (described_chain(each, "base_link", "tool0", Z) for each in (URDF, mounted))

    np.testing.assert_allclose([each.anchor for each in read.joints], [each.anchor for each in plain.joints], atol=1e-6)
    np.testing.assert_allclose(read.flange, plain.flange, atol=1e-6)


@pytest.mark.parametrize(
    ("urdf", "frames", "cause"),
    [
        (URDF, ("base", "tool0"), "set frame to one such as base_link"),
        (URDF, ("base_link", "hand"), "set tool_frame"),
        ("<robot", ("a", "b"), "cannot be read"),
    ],
)
def test_a_description_that_does_not_fit_says_what_to_set(urdf, frames, cause):
    with pytest.raises(InputError, match=cause):
        described_chain(urdf, *frames, Z)


def test_a_tag_seen_from_the_wrist_waits_for_the_arm_s_transform_and_uses_that_of_its_own_time():
    tree, upright = FrameTree(), (0, 0, 0, 1)
    tree.add("wrist", "camera", None, (0, 0, 0.1, *upright))
    tree.add("base", "wrist", 1.0, (0, 0, 0, *upright))
    tree.add("camera", "tag", 1.02, (0, 0.5, 0, *upright))
    with pytest.raises(NotYetError):
        tree.measured_at("base", "tag")

    tree.add("base", "wrist", 1.05, (0.05, 0, 0, 0, 0, 0, -1))

    assert tree.measured_at("base", "tag") == 1.02
    np.testing.assert_allclose(tree.lookup("base", "tag", 1.02).position, [0.02, 0.5, 0.1])
    np.testing.assert_allclose(tree.lookup("tag", "base", 1.02).position, [-0.02, -0.5, -0.1])
    with pytest.raises(InputError, match="no measurement"):
        tree.measured_at("wrist", "camera")


def test_frames_go_on_after_their_clock_has_started_again():
    tree = FrameTree()
    for time, x in ((100.0, 1), (99.9, 2), (0.1, 3)):
        tree.add("base", "tag", time, (x, 0, 0, 0, 0, 0, 1))

        assert tree.lookup("base", "tag").position[0] == (1 if x == 2 else x)


def test_a_five_joint_arm_reaches_a_pose_by_trajectories(tmp_path):
    planner = planner_on("so101", tmp_path)

    assert run_trial(
        planner, CellSimulator(task_of(planner.task), World(), NOISE, 0, joint_settings("so101")), 0, Demand()
    ).succeeded


@pytest.mark.parametrize("seed", [0, 1, 6])  # in the last, a light part rides up on a low wall
def test_an_unseen_wall_stops_an_arm_that_takes_trajectories(seed):
    verdict = contacts.at_a_wall("ur5e", seed)

    assert (verdict.outcome, verdict.touched, verdict.passed_through) == (Outcome.BLOCKED, True, False)
    assert verdict.past_m < 0.015


@pytest.mark.parametrize(
    ("arm", "seed", "table_z_m", "latency_s", "twists"),
    [
        ("ur5e", 0, 0.02, 0.12, False),
        ("ur5e", 0, -0.02, 0.05, True),
        ("panda", 1001, -0.02, 0.19, False),  # folded so near its base that it is slow, and overshoots on its way down
        ("panda", 2005, -0.02, 0.07, False),  # it lands near a singularity of vertical motion alone
        ("so101", 3001, -0.02, 0.08, False),  # the part is too near the base for the tool to get behind it
    ],
)
def test_calibration_finds_the_table_and_a_latency_that_the_stamps_hide(arm, seed, table_z_m, latency_s, twists):
    found, _ = calibrate(arm, seed, table_z_m, latency_s, twists=twists)

    assert found.table_z_m == pytest.approx(table_z_m, abs=0.002)
    assert found.tracker_latency_s == pytest.approx(latency_s, abs=0.015)
    assert found.pose_noise_m == pytest.approx(NOISE.noise_m, rel=0.25)
    assert (found.arm_lag_s > 0.04) != twists

"""The safety layer alone, on an arm that is a spring."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.safety import slides
from benchmarks.safety.robots import NOISY
from benchmarks.safety.spring import NOTHING, SpringArm
from plangan_core.runtime.box import Box
from plangan_core.runtime.protocol import StallCause
from plangan_core.safety.layer import SafetyLayer, SafetySettings
from plangan_core.tasks.fetch import layout

LEAD_M, TICK_S = 0.0115, 0.02
X, Y, UP = np.eye(3)


def spring_layer(**settings):
    defaults = {"max_speed_m_s": 0.25, "tick_s": TICK_S, "known_response": (1, 0.003)}
    return SafetyLayer(SafetySettings(limits=Box((-9,) * 3, (9,) * 3), **defaults | settings))


def deepest_m(layer, wanted, inward, seconds, noise_m=0.0, seed=0):
    """The arm is a spring that slides on a plane through its start. `wanted` gives the velocity at a time."""
    rng, setpoint, most_m = np.random.default_rng(seed), np.zeros(3), 0.0
    for now in np.arange(0, seconds, TICK_S):
        layer.see_tool(now, setpoint - inward * max(0, setpoint @ inward) + rng.normal(0, noise_m, 3))
        setpoint += TICK_S * layer.limit(now, wanted(now))
        most_m = max(most_m, setpoint @ inward)
    return most_m


vectors = st.tuples(*[st.floats(-2, 2)] * 3).map(np.array)


@given(st.lists(st.one_of(st.none(), vectors), max_size=60), st.floats(0.05, 1.5), st.integers(0, 4))
def test_whatever_is_wanted_a_stuck_tool_is_never_commanded_fast_or_far(wishes, max_speed, latency_ticks):
    settings = SafetySettings(
        limits=layout.GRIPPER_LIMITS, max_speed_m_s=max_speed, tick_s=0.02, known_response=(1.0, 0.01)
    )
    layer, travel, place = SafetyLayer(settings), np.zeros(3), np.array([1.3, 0.75, 0.6])
    for tick, wanted in enumerate(wishes):
        layer.see_tool((tick - latency_ticks) * 0.02, place)
        velocity = layer.limit(tick * 0.02, wanted)
        travel += velocity * 0.02

        assert np.linalg.norm(velocity) <= max_speed + 1e-9
        assert np.linalg.norm(travel) < 0.015


def test_a_tool_that_is_drawn_off_a_wall_is_not_backed_into_it():
    """The arm is a spring, and has been left pressed 15 mm into the wall at x = 0."""
    settings = SafetySettings(
        limits=Box((-1,) * 3, (1,) * 3), max_speed_m_s=0.1, tick_s=0.02, known_response=(1, 0.003)
    )
    layer, setpoints = SafetyLayer(settings), [0.015]

    for now in np.arange(0, 1, 0.02):
        layer.see_force(now, 1e4 * max(0, setpoints[-1]))
        layer.see_tool(now, np.array([min(0, setpoints[-1]), 0, 0]))
        setpoints.append(setpoints[-1] + 0.02 * layer.limit(now, np.array([-0.1, 0, 0]))[0])

    assert (np.diff(setpoints) <= 0).all()
    assert setpoints[-1] < -0.03


def test_with_no_force_sensor_a_tool_that_is_left_pressed_is_never_pressed_harder():
    """The arm is a spring, 25 mm into the wall at x = 0: more than a back-off frees."""
    settings = SafetySettings(
        limits=Box((-1,) * 3, (1,) * 3), max_speed_m_s=0.1, tick_s=0.02, known_response=(1, 0.003)
    )
    layer, setpoints, left_at = SafetyLayer(settings), [0.025], None

    for now in np.arange(0, 6, 0.02):
        if layer.stall and left_at is None:
            left_at = len(setpoints) - 1
        layer.see_tool(now, np.array([min(0, setpoints[-1]), 0, 0]))
        setpoints.append(setpoints[-1] + 0.02 * layer.limit(now, np.array([-0.1 if layer.stall else 0.1, 0, 0]))[0])

    assert setpoints[left_at] > 0.01
    assert max(setpoints[left_at:]) < setpoints[left_at] + 0.001


@pytest.mark.parametrize("inward", [-UP, np.array([0.6, 0, -0.8]), X], ids=["top", "slope", "wall"])
@pytest.mark.parametrize("dives_at", [np.inf, 13.0])
def test_sliding_along_a_surface_never_hides_the_pressure_on_it(inward, dives_at):
    def wanted(now):
        return 0.2 * (inward if now > dives_at else Y + 0.005 * inward)

    assert 0.005 < deepest_m(spring_layer(), wanted, inward, seconds=16) < LEAD_M + 1e-4


def test_a_move_to_learn_the_arm_s_response_presses_no_further_than_the_lead():
    """The tool is held both ways, as friction holds one that presses on top of a part."""
    layer, travel, travels = spring_layer(known_response=None), np.zeros(3), []

    for now in np.arange(0, 8, TICK_S):
        layer.see_tool(now, np.zeros(3))
        travel += TICK_S * layer.limit(now, None if layer.stall else 0.1 * X)
        travels.append(travel[0])

    assert layer.stall.cause is StallCause.NO_RESPONSE
    assert np.abs(travels).max() < LEAD_M + 0.001
    assert abs(travels[-1]) < 0.002


def test_noise_does_not_hide_a_wall_for_long():
    def toward_wall(now):
        return None if now < 0.3 else 0.2 * X * np.sign(now - 0.7)

    depths = [deepest_m(spring_layer(noise_m=0.002), toward_wall, X, 2.5, 0.002, seed) for seed in range(30)]

    assert np.mean(depths) < LEAD_M


def test_no_retreat_presses_a_tool_down_on_what_it_rubs():
    """The tool comes down to a surface at a slant and sticks to it, and noise makes it seem to have sunk in."""
    layer, setpoint, heights = spring_layer(known_response=None), np.zeros(3), []

    for now in np.arange(0, 4, TICK_S):
        place = setpoint.clip((-1, -1, 0), (0, 1, 1)) - 0.0015 * UP * (0 < now < 0.2)
        layer.see_tool(now, place)
        velocity = layer.limit(now, 0.1 * X - 0.01 * UP)
        setpoint += TICK_S * velocity
        if velocity[0] < 0 and not layer.stall:
            heights.append(setpoint[2])

    assert layer.stall.cause is StallCause.OBSTACLE
    assert min(heights) > -0.002


def test_a_probe_that_is_held_on_its_way_back_teaches_no_gain():
    """The arm has a gain of 0.5. Its tool can be drawn back and never pushed on, as a finger that wedges."""
    layer, setpoint_m, place_m, leads = spring_layer(known_response=None), 0.0, 0.0, []

    for now in np.arange(0, 5, TICK_S):
        layer.see_tool(now, place_m * X)
        setpoint_m += 0.5 * TICK_S * layer.limit(now, None if layer.stall else 0.1 * X)[0]
        place_m = min(place_m, setpoint_m)
        leads.append(setpoint_m - place_m)

    assert layer.stall.cause is StallCause.OBSTACLE
    assert layer.monitor.response.gain == pytest.approx(0.5, abs=0.01)
    assert max(leads) < LEAD_M


def test_a_noisy_arm_with_a_low_gain_is_learned_and_does_not_stall():
    layers = [slides.weak_arm(seed).layer for seed in range(0, 24, 2)]

    assert not any(layer.stall for layer in layers)
    assert [layer.monitor.response.gain for layer in layers] == pytest.approx([0.25] * 12, abs=0.03)


def test_an_arm_that_loses_commands_is_driven_evenly_however_fast_it_is_asked_to_go():
    arm, speeds = SpringArm(NOISY, NOTHING, seed=0), []
    arm.run(lambda _: 0.05 * X, 3)

    for _ in range(100):
        before = arm.setpoint
        arm.run(lambda _: X, TICK_S)
        speeds.append(np.linalg.norm(arm.setpoint - before) / TICK_S / arm.layer.safe_speed_m_s)

    assert max(speeds) < 1.2
    assert np.mean(speeds) > 0.7

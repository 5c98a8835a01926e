import numpy as np
import pytest

from plangan_core.errors import InputError
from plangan_core.sim.world import World, covers, load_world, shipped_worlds
from plangan_core.tasks import get_task
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.push import FetchPush
from plangan_core.tasks.fetch.simulator import FetchSimulator

CLEAN = "start: [1.22, 0.75]\nwalls:\n  - {center: [1.34, 0.75], size: [0.02, 0.12, 0.06]}\ncube_mass: 3.0\n"


def load(tmp_path, content):
    (tmp_path / "world.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_world(tmp_path / "world.yaml", layout.CELL)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("0.02", "2e-2").replace("3.0", "3"),
        CLEAN.replace("3.0", "'3.0'"),
        CLEAN + "patches:\n  # - {center: [1.3, 0.6]}\n",
    ],
)
def test_a_file_as_people_save_it_reads_the_same(tmp_path, content):
    assert load(tmp_path, content) == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("walls", "wals"), "did you mean 'walls'"),
        (CLEAN.replace("center", "centre"), "walls.0: unknown key 'centre': did you mean 'center'"),
        (CLEAN.replace("3.0", "heavy"), "cube_mass: .*number.*'heavy'"),
        (CLEAN.replace("3.0", "true"), "cube_mass: .*number"),
        (CLEAN.replace("0.12", "-0.12"), "walls.0.size.1"),
        (CLEAN.replace("[1.34, 0.75]", "[134, 75]"), "off the table"),
        (CLEAN.replace("1.22", "1.33"), "overlaps the wall"),
        (CLEAN + "cube_mass: 4\n", "line 5.*duplicate key"),
        (CLEAN.replace("mass: ", "mass:\N{NO-BREAK SPACE}"), "no-break space"),
        ("- 1\n", "key: value"),
        ("#" * 200_000, "limit of 100,000 bytes"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, content)


@pytest.mark.parametrize("name", sorted(shipped_worlds().keys() - {"heavy_lift", "shelf"}))
def test_a_shipped_world_starts_at_rest_where_it_says(name):
    world = load_world(name, layout.CELL)
    simulator = FetchSimulator(FetchPush(), world)
    start = simulator.observation
    for _ in range(10):
        simulator.step(None)

    np.testing.assert_allclose(simulator.observation[layout.CUBE], [*world.start, 0.425], atol=1e-3)
    np.testing.assert_allclose(simulator.observation[layout.GRIPPER], start[layout.GRIPPER], atol=5e-3)
    assert not any(covers(wall, start[layout.GRIPPER][:2], 0.015) for wall in world.walls)


def test_an_empty_world_has_the_stock_physics_in_free_space():
    task = get_task("fetch_pick_and_place")
    env, simulator = task.make_env(), FetchSimulator(task, World(), seed=3)
    env.reset(seed=3)
    for action in np.random.default_rng(0).uniform(-0.5, 0.5, (20, 4)):  # the safety layer slows the fastest
        simulator.step(action)
        np.testing.assert_allclose(simulator.observation, env.step(action)[0]["observation"], atol=1e-6)


def test_a_patch_and_a_mass_reach_the_physics():
    def coast(simulator):
        simulator.env.data.joint("object0:joint").qvel[1] = 0.2
        for _ in range(10):
            simulator.step(None)
        return simulator.observation[layout.CUBE][1] - 0.75

    rink = World(start=(1.22, 0.75), patches=[{"center": (1.22, 0.75), "size": (0.3, 0.3), "friction": 0.02}])

    assert coast(FetchSimulator(FetchPush(), load_world("empty", layout.CELL))) < 0.01
    assert coast(FetchSimulator(FetchPush(), rink)) == pytest.approx(0.2 * 0.4 - 0.02 * 9.81 * 0.4**2 / 2, abs=0.01)
    assert FetchSimulator(FetchPush(), load_world("heavy", layout.CELL)).env.model.body("object0").mass == 10


def test_a_belt_carries_the_cube_to_its_end():
    belt = {"center": (1.22, 0.75), "size": (0.1, 0.2), "velocity": (0, 0.1)}
    simulator, places = FetchSimulator(FetchPush(), World(start=(1.22, 0.75), patches=[belt])), []
    for _ in range(40):
        simulator.step(None)
        places.append(simulator.observation[layout.CUBE][:2])

    np.testing.assert_allclose([places[9], places[-1]], [[1.22, 0.79], [1.22, 0.85]], atol=2e-3)


def test_a_world_for_a_cell_s_gripper_is_refused_elsewhere(tmp_path):
    with pytest.raises(InputError, match="skill: pick_and_place"):
        load_world("shelf", layout.CELL)
    with pytest.raises(InputError, match="shoulder_torque"):
        load(tmp_path, "shoulder_torque: 20")


def test_a_random_start_avoids_the_walls():
    world = World(walls=[{"center": (1.3, 0.75), "size": (0.15, 0.3, 0.06)}])
    simulator = FetchSimulator(FetchPush(), world)
    for seed in range(10):
        simulator.reset(seed)
        assert world.why_part_cannot_stand(layout.CELL, simulator.observation[layout.CUBE][:2]) is None

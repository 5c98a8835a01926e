"""A cell file gives the part, the arm and the table that its writer meant, or one line that says why not."""

import json
import math
from dataclasses import asdict

import numpy as np
import pytest
import shapely
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.cells.cases import T
from plangan_core.cell import outlines
from plangan_core.cell.arm_models import SHIPPED_ARMS, read_chain
from plangan_core.cell.description import Cell, Tool
from plangan_core.cell.file import read_cell
from plangan_core.cell.free_space import footprint, free_space
from plangan_core.cell.kinematics import Kinematics
from plangan_core.cell.roadmap import find_heading
from plangan_core.errors import InputError
from plangan_core.sim.scene import convex_pieces
from plangan_core.vectors import AXES

CUBE = "part: {box: [0.03, 0.03, 0.03]}\n"
SCARA = """<?xml version="1.0"?>
<robot name="scara">
  <link name="base"><visual><geometry><mesh filename="package://scara/base.dae"/></geometry></visual></link>
  <link name="upper"/><link name="lower"/><link name="quill"/><link name="hand"/><link name="finger"/>
  <joint name="shoulder" type="continuous">
    <parent link="base"/><child link="upper"/><origin xyz="0 0 0.4"/><axis xyz="0 0 1"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper"/><child link="lower"/><origin xyz="0.4 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.6" upper="2.6" velocity="3" effort="40"/>
  </joint>
  <joint name="lift" type="prismatic">
    <parent link="lower"/><child link="quill"/><origin xyz="0.3 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-0.35" upper="0" velocity="1" effort="200"/>
  </joint>
  <joint name="mount" type="fixed"><parent link="quill"/><child link="hand"/><origin rpy="0 1.5707963 0"/></joint>
  <joint name="grip" type="prismatic">
    <parent link="hand"/><child link="finger"/><limit lower="0" upper="0.04" velocity="1" effort="9"/>
  </joint>
</robot>
"""


@pytest.fixture
def cell_of(tmp_path):
    def read(text):
        (tmp_path / "cell.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_cell(tmp_path / "cell.yaml")

    return read


@st.composite
def star_outlines(draw):
    radii = np.array(draw(st.lists(st.floats(0.02, 0.06), min_size=5, max_size=16)))
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    return radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], 1)


def test_one_line_is_a_cell_and_it_survives_json(cell_of):
    cell = cell_of(CUBE)

    assert (cell.arm.name, cell.tool.diameter, cell.tolerance) == ("panda", 0.02, 0.01)
    assert (cell.part.radius, cell.part.inner_radius) == pytest.approx((0.015 * math.sqrt(2), 0.015))
    assert Cell.from_dict(json.loads(json.dumps(asdict(cell)))) == cell


def test_a_file_as_people_save_it_is_the_same_cell(cell_of):
    lines = ["\N{BYTE ORDER MARK}# mine", "arm: Panda", "part:", '  box: [3e-2, "0.03", .03]', "obstacles:", "table:"]

    assert cell_of("\r\n".join([*lines, "tolerance: 0.01"])) == cell_of(CUBE)


@settings(max_examples=30)
@given(star_outlines(), st.integers(0, 4), st.booleans(), st.booleans(), st.tuples(*[st.floats(-0.3, 0.3)] * 2))
def test_an_outline_is_the_same_part_however_it_is_listed(corners, first, backward, closed, origin):
    listed = np.roll(corners, first, 0)[:: -1 if backward else 1] + origin
    listed = np.vstack([listed, listed[:1]]) if closed else listed

    plain, other = (
        outlines.centred_part(outlines.prism(each.tolist(), 0.02), 0.2, 0.5, None) for each in (corners, listed)
    )

    assert shapely.Polygon(other.outline).exterior.is_ccw
    assert shapely.hausdorff_distance(shapely.Polygon(plain.outline), shapely.Polygon(other.outline)) < 2.1e-4
    assert shapely.Polygon(other.outline).centroid.distance(shapely.Point(0, 0)) < 2e-6


@settings(max_examples=30)
@given(star_outlines())
def test_the_simulator_s_convex_pieces_make_up_the_outline(corners):
    outline = shapely.Polygon(corners)

    pieces = convex_pieces(outline)

    assert all(piece.convex_hull.area == pytest.approx(piece.area) for piece in pieces)
    assert (shapely.union_all(pieces) ^ outline).area < 1e-4 * outline.area


@pytest.mark.parametrize(("name", "kind"), [("t.stl", "stl"), ("T.STL", "stl_ascii"), ("t.obj", "obj")])
def test_a_mesh_is_its_outline_from_above(cell_of, tmp_path, name, kind):
    bar, stem = trimesh.creation.box((100, 25, 30)), trimesh.creation.box((25, 100, 30))
    solid = trimesh.util.concatenate([bar.apply_translation((0, 37.5, 0)), stem]).apply_translation((500, 70, 200))
    solid.export(tmp_path / name, kind)

    part = cell_of(f"part: {{mesh: {name}, scale: 0.001}}").part

    drawn = cell_of(f"part: {{outline: {T}, height: 0.03}}").part
    assert (shapely.Polygon(part.outline) ^ shapely.Polygon(drawn.outline)).area < 1e-7
    assert (part.height, len(part.outline)) == (0.03, 8)
    with pytest.raises(InputError, match=r"100 x 100 x 30 m.*millimetres, set `scale: 0\.001`"):
        cell_of(f"part: {{mesh: {name}}}")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("arm: ur5e", "part: must give a shape"),
        ("part: cube", "part: must give a shape"),
        ("part: {box: [0,03, 0,03, 0,03]}", r"part.box: must be \[along x, along y, height\].*decimal point"),
        ("part: {box: [80, 40, 30]}", "part: it measures 80 x 40 x 30 m.*give it in metres"),
        ("part: {box: [0.08, 0.04, 0.002]}", "at least 0.01 m every way"),
        ("part: {box: [0.03, 0.03, 0.03], cylinder: [0.03, 0.03]}", "exactly one of"),
        ("part: {outline: [[0, 0], [0.1, 0], [0, 0.1]]}", "needs a height"),
        ("part: {outline: [[0, 0], [0.1, 0]], height: 0.02}", "at least three corners"),
        (
            "part: {outline: [[0, 0], [0.1, 0.1], [0.1, 0], [0, 0.1]], height: 0.02}",
            r"crosses itself at \(0.05, 0.05\)",
        ),
        ("part: {box: [0.02, 0.02, 0.15]}", "would tip over.*Lay it on a wider side"),
        ("part: {box: [0.04, 0.04, 0.02], center_of_mass: [0.03, 0]}", "would tip over.*center_of_mass"),
        ("part: {mesh: ball.stl}", "would tip over"),
        ("part: {mesh: nothing.stl}", "nothing.stl does not exist"),
        ("part: {mesh: scara.urdf}", "must be an STL or an OBJ"),
        ("part: {mesh: text.stl}", "export it again"),
        (CUBE + "table: {center: [2, 0, 0]}", "table: .*beyond the reach of panda.*bring its center to about 0.39 m"),
        (CUBE + "table: {center: [0.5, 0, 1.5]}", "beyond the reach of panda"),
        (CUBE + "arm: so101\ntable: {center: [0.58, 0, 0], size: [0.6, 0.8]}", "reach of so101"),
        (CUBE + "table: {size: [600, 800]}", "table: .*give it in metres"),
        (CUBE + "table: {center: [0.5, 0]}", r"table.center: must be \[x, y, z\]"),
        (CUBE + "tabel: {}", "did you mean 'table'"),
        (CUBE + "arm: kuka", r"neither a shipped arm \(panda, so101, ur5e\)"),
        (CUBE + "arm: scara.urdf", "no frame 'tool0': set tool_frame to one such as finger"),
        (CUBE + "arm: {model: scara.urdf, tool_frame: hnad}", "no frame 'hnad'.* such as hand"),
        (CUBE + "arm: {model: scara.urdf, tool_frame: upper}", "1 joints lead to 'upper'"),
        (CUBE + "arm: {model: scara.urdf, tool_frame: hand}", "correct the arm's tool_frame and tool_axis"),
        (CUBE + "arm: text.stl", "cannot be read as URDF or MJCF"),
        (CUBE + "obstacles: [{center: [2, 0], size: [0.1, 0.1, 0.1]}]", "obstacles: .* off the table"),
        (CUBE + "obstacles: [{center: [0.5, 0], size: [0.1, 0.1, 0.1]}]\ntool: {length: 0.1}", "at least 0.12"),
        (CUBE + "tolerance: {position: 0.005, angle: 5}", "tolerance.angle: must be from 0.015 to 0.8 radians"),
    ],
)
def test_a_bad_cell_gets_one_line_with_its_cure(cell_of, tmp_path, text, cause):
    (tmp_path / "scara.urdf").write_text(SCARA)
    (tmp_path / "text.stl").write_text("to do")
    trimesh.creation.icosphere(2, 0.03).export(tmp_path / "ball.stl")

    with pytest.raises(InputError, match=cause) as refusal:
        cell_of(text)

    assert str(refusal.value).startswith(str(tmp_path / "cell.yaml"))
    assert "\n" not in str(refusal.value)


def test_a_urdf_needs_none_of_its_meshes_and_keeps_its_limits(cell_of, tmp_path):
    (tmp_path / "scara.urdf").write_text(SCARA)

    cell = cell_of(CUBE + "arm: {model: scara.urdf, tool_frame: hand, tool_axis: x}\ntable: {size: [1, 1]}")

    rated = [(each.name, each.limits, each.max_speed, each.max_effort) for each in cell.arm.joints]
    assert rated == [("shoulder", None, 2, 100), ("elbow", (-2.6, 2.6), 3, 40), ("lift", (-0.35, 0), 1, 200)]
    assert 0.66 < free_space(cell).tool.bounds[2] < 0.7  # the two links, less their singularity


@pytest.mark.parametrize(
    ("arm", "joints", "flange"),
    [
        ("panda", np.array([0, -1, 0, -3, 0, 2, 1]) * np.pi / 4, (0.3069, 0, 0.5903)),  # its ready pose
        ("ur5e", np.zeros(6), (0.8172, 0.2329, 0.0628)),
        ("ur5e", np.array([0, -1, 0, -1, 0, 0]) * np.pi / 2, (0, 0.2329, 1.0794)),  # upright
        ("so101", np.zeros(5), (0.2932, 0, 0.2344)),
    ],
)
def test_a_shipped_arm_s_flange_is_where_its_maker_says(arm, joints, flange):
    kinematics = Kinematics(read_chain(SHIPPED_ARMS[arm], "tool0", AXES["z"]), Tool(diameter=0.02, length=0), joints)

    np.testing.assert_allclose(kinematics.tip, flange, atol=2e-4)


@pytest.mark.parametrize("arm", SHIPPED_ARMS)
def test_the_arm_can_really_hold_its_tool_upright_wherever_the_reach_says(cell_of, arm):
    cell = cell_of(f"{CUBE}arm: {arm}")
    kinematics, rng = Kinematics(cell.arm, cell.tool, np.array(cell.reach.posture)), np.random.default_rng(0)

    for _ in range(20):
        target = free_space(cell).sample(rng)
        while (heading := find_heading(cell, kinematics.tip[:2], target)).remaining_m > 0.001:
            way = heading.waypoint - kinematics.tip[:2]
            step = way * min(1, 0.02 / np.linalg.norm(way))
            kinematics.solve(np.append(kinematics.tip[:2] + step, cell.push_height), 10)
            assert kinematics.tilt < math.radians(2)
            assert kinematics.tip[2] == pytest.approx(cell.push_height, abs=0.001)


def test_a_way_round_known_obstacles_keeps_the_part_clear_of_them(cell_of):
    cell = cell_of(CUBE + "obstacles: [{center: [0.4, 0], size: [0.4, 0.02, 0.05]}]")
    position, target, wall = np.array([0.3, -0.2]), np.array([0.3, 0.2]), footprint(cell.obstacles[0])
    length_m = find_heading(cell, position, target).remaining_m

    for _ in range(round(length_m / 0.005)):
        way = find_heading(cell, position, target).waypoint - position
        position = position + way * min(1, 0.005 / max(np.linalg.norm(way), 1e-9))
        assert wall.distance(shapely.Point(position)) > cell.part.radius + cell.tool.diameter

    assert math.dist(position, target) < 0.01
    assert 2 * math.hypot(0.3, 0.2) < length_m < 0.95

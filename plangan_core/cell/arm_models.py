"""Reads an arm's kinematic chain from a URDF or MJCF file. Its meshes, masses and other joints are not needed."""

import difflib
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np

from plangan_core.cell.description import Chain, Joint
from plangan_core.errors import InputError
from plangan_core.frames import Pose

SHIPPED_ARMS = {path.stem: path for path in sorted((Path(__file__).parent / "arms").glob("*.urdf"))}
MAX_MODEL_BYTES = 10**7
JOINT_COUNTS = (3, 12)

Ratings = dict[str, dict[str, str]]  # from a URDF, the attributes of each joint's `limit`

_SPEED, _EFFORT = 2.0, 100.0  # of a joint whose file gives none
_HINGE, _SLIDE = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)


def read_chain(path: Path, tool_frame: str, tool_axis: np.ndarray, finger_axis: np.ndarray | None = None) -> Chain:
    """`tool_frame` names a link, a body or a site, and the axes are unit vectors in that frame."""
    model, rated = _compile(path)
    chain, flange = _chain(model, rated, path.name, None, tool_frame, tool_axis)
    return chain if finger_axis is None else replace(chain, finger_axis=_rounded(flange.rotation @ finger_axis))


def described_chain(urdf: str, base_frame: str, tool_frame: str, tool_axis: np.ndarray) -> tuple[Chain, Pose]:
    """From a `robot_description`, in the frame of one of its links; and `tool_frame` with every joint at zero."""
    if len(urdf) > MAX_MODEL_BYTES:
        raise InputError(f"robot_description is larger than the limit of {MAX_MODEL_BYTES // 10**6} MB")
    try:
        model, rated = _compile_urdf(ElementTree.fromstring(urdf.strip()))
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"robot_description cannot be read as URDF: {' '.join(str(error).split())}") from error
    return _chain(model, rated, "robot_description", base_frame, tool_frame, tool_axis)


def _chain(
    model: Any, rated: Ratings, source: str, base_frame: str | None, tool_frame: str, tool_axis: np.ndarray
) -> tuple[Chain, Pose]:
    data = mujoco.MjData(model)
    data.qpos[model.jnt_qposadr[np.isin(model.jnt_type, (_HINGE, _SLIDE))]] = 0
    mujoco.mj_kinematics(model, data)
    indices, flange = _find_frame(model, data, tool_frame, source, "tool_frame")
    carrying, base = (
        _find_frame(model, data, base_frame, source, "frame") if base_frame else ([], Pose.level((0, 0, 0)))
    )
    if indices[: len(carrying)] != carrying:
        raise InputError(f"'{base_frame}' moves apart from the arm: set frame to the link that the arm stands on")
    from_base = base.inverse()
    joints = tuple(_joint(model, data, index, rated, from_base) for index in indices[len(carrying) :])
    fewest, most = JOINT_COUNTS
    if not fewest <= len(joints) <= most:
        raise InputError(
            f"{len(joints)} joints lead to '{tool_frame}', and an arm needs {fewest} to {most}: "
            "set tool_frame to the frame at the end of the arm"
        )
    flange = from_base @ flange
    axis = _rounded(flange.rotation @ tool_axis)
    return Chain(name=Path(source).stem, joints=joints, flange=_rounded(flange.position), tool_axis=axis), flange


def _compile(path: Path) -> tuple[Any, Ratings]:
    if not path.is_file():
        raise InputError(f"{path} does not exist: a relative path starts from the cell file's folder")
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_MODEL_BYTES // 10**6} MB")
    if path.suffix.lower() == ".xacro":
        raise InputError(f"{path} is a xacro file: expand it first, with `xacro {path.name} > arm.urdf`")
    try:
        root = ElementTree.parse(path).getroot()
        if root.tag != "robot":
            return mujoco.MjModel.from_xml_path(str(path)), {}
        return _compile_urdf(root)
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{path} cannot be read as URDF or MJCF: {' '.join(str(error).split())}") from error


def _compile_urdf(robot: ElementTree.Element) -> tuple[Any, Ratings]:
    """With its links emptied, since MuJoCo can neither follow `package://` nor read every kind of mesh."""
    bare = ElementTree.Element("robot", name="arm")
    bare.extend(ElementTree.Element("link", link.attrib) for link in robot.findall("link"))
    bare.extend(robot.findall("joint"))
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(bare, "unicode"))
    spec.compiler.fusestatic, spec.compiler.boundmass, spec.compiler.boundinertia = False, 1.0, 1.0
    limits = {joint.attrib.get("name", ""): joint.find("limit") for joint in robot.findall("joint")}
    return spec.compile(), {name: each.attrib for name, each in limits.items() if each is not None}


def _find_frame(model: Any, data: Any, name: str, source: str, key: str) -> tuple[list[int], Pose]:
    """The joints that move it, from the root on, and its pose in `data`."""
    sites = [model.site(index).name for index in range(model.nsite)]
    bodies = [model.body(index).name for index in range(model.nbody)]
    if name not in sites + bodies:
        ends = [each for index, each in enumerate(bodies) if index not in model.body_parentid]
        likely = [*sites, *ends] if key == "tool_frame" else bodies[1:]
        offered = dict.fromkeys(filter(None, [*difflib.get_close_matches(name, sites + bodies), *likely]))
        raise InputError(f"{source} has no frame '{name}': set {key} to one such as {', '.join([*offered][:8])}")
    body, frame = (
        (model.site(name).bodyid[0], data.site(name)) if name in sites else (model.body(name).id, data.body(name))
    )
    joints: list[int] = []
    while body:
        joints[:0], body = np.flatnonzero(model.jnt_bodyid == body).tolist(), model.body_parentid[body]
    return joints, Pose(frame.xpos.copy(), frame.xmat.reshape(3, 3).copy())


def _joint(model: Any, data: Any, index: int, rated: Ratings, from_base: Pose) -> Joint:
    joint = model.joint(index)
    if joint.type[0] not in (_HINGE, _SLIDE):
        raise InputError(f"the joint '{joint.name}' is free or a ball: fix the base, and use hinges and slides")
    limit = rated.get(joint.name, {})
    return Joint(
        name=joint.name or f"joint{index}",
        prismatic=bool(joint.type[0] == _SLIDE),
        anchor=_rounded(from_base.position + from_base.rotation @ data.xanchor[index]),
        axis=_rounded(from_base.rotation @ data.xaxis[index]),
        limits=_rounded(joint.range) if joint.limited[0] else None,
        max_speed=abs(float(limit.get("velocity") or 0)) or _SPEED,
        max_effort=_effort(model, index) or _EFFORT,
    )


def _effort(model: Any, joint: int) -> float:
    """The joint's own limit, or else its actuator's. It is 0 if there is none."""
    if model.jnt_actfrclimited[joint]:
        return float(model.jnt_actfrcrange[joint, 1])
    driving = (model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)) & (model.actuator_trnid[:, 0] == joint)
    return float(np.abs(model.actuator_forcerange[driving, 1] * model.actuator_gear[driving, 0]).sum())


def _rounded(values: np.ndarray) -> Any:
    return tuple(values.round(7).tolist())

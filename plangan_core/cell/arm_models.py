"""Reads an arm's kinematic chain from a URDF or MJCF file. Its meshes, masses and other joints are not needed."""

import difflib
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np

from plangan_core.cell.description import Chain, Joint
from plangan_core.errors import InputError

SHIPPED_ARMS = {path.stem: path for path in sorted((Path(__file__).parent / "arms").glob("*.urdf"))}
MAX_MODEL_BYTES = 10**7
JOINT_COUNTS = (3, 12)

_SPEED, _EFFORT = 2.0, 100.0  # of a joint whose file gives none
_HINGE, _SLIDE = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)


def read_chain(path: Path, tool_frame: str, tool_axis: np.ndarray) -> Chain:
    """`tool_frame` names a link, a body or a site, and `tool_axis` is a unit vector in that frame."""
    model, rated = _compile(path)
    data = mujoco.MjData(model)
    data.qpos[model.jnt_qposadr[np.isin(model.jnt_type, (_HINGE, _SLIDE))]] = 0
    mujoco.mj_kinematics(model, data)
    body, frame = _find_frame(model, data, tool_frame, path)
    joints: list[Joint] = []
    while body:
        joints[:0] = [_joint(model, data, int(index), rated) for index in np.flatnonzero(model.jnt_bodyid == body)]
        body = model.body_parentid[body]
    fewest, most = JOINT_COUNTS
    if not fewest <= len(joints) <= most:
        raise InputError(
            f"{len(joints)} joints lead to '{tool_frame}', and an arm needs {fewest} to {most}: "
            "set tool_frame to the frame at the end of the arm"
        )
    axis = frame.xmat.reshape(3, 3) @ tool_axis
    return Chain(name=path.stem, joints=tuple(joints), flange=_rounded(frame.xpos), tool_axis=_rounded(axis))


def _compile(path: Path) -> tuple[Any, dict[str, dict[str, str]]]:
    """The model and, from a URDF, the attributes of each joint's `limit`."""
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
        limits = {joint.attrib.get("name", ""): joint.find("limit") for joint in root.findall("joint")}
        return _compile_urdf(root), {name: each.attrib for name, each in limits.items() if each is not None}
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{path} cannot be read as URDF or MJCF: {' '.join(str(error).split())}") from error


def _compile_urdf(robot: ElementTree.Element) -> Any:
    """With its links emptied, since MuJoCo can neither follow `package://` nor read every kind of mesh."""
    bare = ElementTree.Element("robot", name="arm")
    bare.extend(ElementTree.Element("link", link.attrib) for link in robot.findall("link"))
    bare.extend(robot.findall("joint"))
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(bare, "unicode"))
    spec.compiler.fusestatic, spec.compiler.boundmass, spec.compiler.boundinertia = False, 1.0, 1.0
    return spec.compile()


def _find_frame(model: Any, data: Any, name: str, path: Path) -> tuple[int, Any]:
    """The body that it moves with, and its view in `data`."""
    sites = [model.site(index).name for index in range(model.nsite)]
    bodies = [model.body(index).name for index in range(model.nbody)]
    if name in sites:
        return int(model.site(name).bodyid[0]), data.site(name)
    if name in bodies:
        return model.body(name).id, data.body(name)
    ends = [each for index, each in enumerate(bodies) if index not in model.body_parentid]
    offered = dict.fromkeys(filter(None, [*difflib.get_close_matches(name, sites + bodies), *sites, *ends]))
    raise InputError(f"{path.name} has no frame '{name}': set tool_frame to one such as {', '.join([*offered][:8])}")


def _joint(model: Any, data: Any, index: int, rated: dict[str, dict[str, str]]) -> Joint:
    joint = model.joint(index)
    if joint.type[0] not in (_HINGE, _SLIDE):
        raise InputError(f"the joint '{joint.name}' is free or a ball: fix the base, and use hinges and slides")
    limit = rated.get(joint.name, {})
    return Joint(
        name=joint.name or f"joint{index}",
        prismatic=bool(joint.type[0] == _SLIDE),
        anchor=_rounded(data.xanchor[index]),
        axis=_rounded(data.xaxis[index]),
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

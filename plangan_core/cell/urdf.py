"""Describes a chain as URDF, with a cylinder for each link, and says how its links lie at given joint positions."""

import warnings
from collections.abc import Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from scipy.spatial.transform import Rotation

from plangan_core.cell.description import Chain
from plangan_core.cell.kinematics import link_radius
from plangan_core.frames import Pose


class Link(NamedTuple):
    parent: str
    child: str
    pose: Pose


class ArmDescription:
    """With every joint at zero, each link has the base's axes."""

    def __init__(self, chain: Chain, base_frame: str, tool_frame: str, flange: Pose) -> None:
        """`flange` is where `tool_frame` then lies."""
        self._chain, self._links = chain, [base_frame, *(f"{joint.name}_link" for joint in chain.joints)]
        places = np.array([(0, 0, 0), *(joint.anchor for joint in chain.joints), chain.flange])
        self._offsets = np.diff(places, axis=0)  # from each link to the next
        self.mount = Link(self._links[-1], tool_frame, Pose(flange.position - places[-2], flange.rotation))

    def moving_links(self, positions: Mapping[str, float]) -> list[Link]:
        links = []
        for index, joint in enumerate(self._chain.joints):
            motion, offset = positions[joint.name] * np.array(joint.axis), self._offsets[index]
            pose = (
                Pose(offset + motion, np.eye(3))
                if joint.prismatic
                else Pose(offset, Rotation.from_rotvec(motion).as_matrix())
            )
            links.append(Link(self._links[index], self._links[index + 1], pose))
        return links

    def urdf(self) -> str:
        robot = Element("robot", name=self._chain.name)
        for name, offset in zip(self._links, self._offsets, strict=True):
            self._add_link(robot, name, offset)
        SubElement(robot, "link", name=self.mount.child)
        at_zero = self.moving_links({joint.name: 0.0 for joint in self._chain.joints})
        for joint, link in zip(self._chain.joints, at_zero, strict=True):
            kind = "prismatic" if joint.prismatic else "revolute" if joint.limits else "continuous"
            element = _add_joint(robot, joint.name, kind, link)
            SubElement(element, "axis", xyz=_text(np.array(joint.axis)))
            limits = dict(zip(("lower", "upper"), joint.limits or (), strict=False))
            ratings = limits | {"velocity": joint.max_speed, "effort": joint.max_effort}
            SubElement(element, "limit", {key: str(value) for key, value in ratings.items()})
        _add_joint(robot, f"{self.mount.child}_mount", "fixed", self.mount)
        return tostring(robot, "unicode")

    def _add_link(self, robot: Element, name: str, reach: np.ndarray) -> None:
        link = SubElement(robot, "link", name=name)
        if length := float(np.linalg.norm(reach)):
            visual = SubElement(link, "visual")
            turn = np.array([0, np.arccos(reach[2] / length), np.arctan2(reach[1], reach[0])])
            SubElement(visual, "origin", xyz=_text(reach / 2), rpy=_text(turn))
            SubElement(
                SubElement(visual, "geometry"), "cylinder", radius=str(link_radius(self._chain)), length=str(length)
            )
            SubElement(SubElement(visual, "material", name="arm"), "color", rgba="0.8 0.8 0.83 1")


def _add_joint(robot: Element, name: str, kind: str, link: Link) -> Element:
    joint = SubElement(robot, "joint", name=name, type=kind)
    SubElement(joint, "parent", link=link.parent)
    SubElement(joint, "child", link=link.child)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # at a gimbal lock the angles are not unique, and still right
        angles = Rotation.from_matrix(link.pose.rotation).as_euler("xyz")
    SubElement(joint, "origin", xyz=_text(link.pose.position), rpy=_text(angles))
    return joint


def _text(values: np.ndarray) -> str:
    return " ".join(map(str, values.round(9).tolist()))

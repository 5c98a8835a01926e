"""The shipped UR5e on ros2_control's mock hardware, behind the real joint_trajectory_controller."""

from pathlib import Path

from launch import LaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

HERE = Path(__file__).resolve().parent
URDF = HERE.parents[1] / "plangan_core/cell/arms/ur5e.urdf"
# A 10 cm tool points down, with its tip at (0.35, -0.2, 0.03).
POSTURE = {
    "shoulder_pan_joint": -0.8562,
    "shoulder_lift_joint": -1.34,
    "elbow_joint": 2.4239,
    "wrist_1_joint": 3.6285,
    "wrist_2_joint": -1.5708,
    "wrist_3_joint": 0.1552,
}
JOINT = """
  <joint name="{}">
    <command_interface name="position"/>
    <state_interface name="position"><param name="initial_value">{}</param></state_interface>
    <state_interface name="velocity"><param name="initial_value">0.0</param></state_interface>
  </joint>"""
CONTROL = """<ros2_control name="arm" type="system">
  <hardware>
    <plugin>mock_components/GenericSystem</plugin>
    <param name="calculate_dynamics">true</param>
  </hardware>{}
</ros2_control>
"""


def generate_launch_description() -> LaunchDescription:
    control = CONTROL.format("".join(JOINT.format(*each) for each in POSTURE.items()))
    description = URDF.read_text().replace("</robot>", f"{control}</robot>")
    return LaunchDescription(
        [
            Node(
                package="robot_state_publisher",
                executable="robot_state_publisher",
                parameters=[{"robot_description": ParameterValue(description, value_type=str)}],
                output="screen",
            ),
            Node(
                package="controller_manager",
                executable="ros2_control_node",
                parameters=[str(HERE / "controllers.yaml")],
                remappings=[("~/robot_description", "/robot_description")],  # for Humble
                output="screen",
            ),
            Node(
                package="controller_manager",
                executable="spawner",
                # In this order, no joint is reported before the arm can be driven.
                arguments=[
                    "scaled_joint_trajectory_controller",
                    "joint_state_broadcaster",
                    "--controller-manager-timeout",
                    "60",
                ],
                output="screen",
            ),
        ]
    )

# An SO-101 under `ros2 launch so101_bringup follower.launch.py arm_controller:=trajectory_controller`.
# Checked against the source of so101-ros-physical-ai of May 2026, and not run on an arm.
# For `cell.launch.py simulated:=false params_file:=...`. Units are metres, radians, seconds and newtons.
# - Add namespace:=follower, which is where the driver has its topics and robot_description.
# - The driver's default, forward_controller, takes no trajectories. Leave its frame_prefix empty.
# - For follower_split.launch.py, use arm_trajectory_controller/joint_trajectory, remove held_joints, and give the
#   gripper the interface parallel_gripper_command and the name gripper_controller/gripper_cmd.
/**:
  ros__parameters:
    command_interface: joint_trajectory
    frame: base_link
    tool_frame: gripper_link
    tool:
      axis: -z
      # z: -0.15  # from the wrist to the tip, if the jaws hold the tool; the fixed jaw ends at x -0.008, z -0.098
    trajectory_topic: trajectory_controller/joint_trajectory
    joint_states_topic: joint_states
    held_joints: gripper  # the controller refuses a trajectory without it
    max_joint_acceleration: 10.0  # as in so101_moveit_config
    gripper:
      interface: joint_trajectory
      name: trajectory_controller/joint_trajectory
      joint: gripper
      open: 1.5
      closed: -0.16
    finger_joints: gripper
    finger_closed: -0.16
    finger_open: 1.5
    max_width: 0.12  # between the tips, estimated from the jaw's length
    object_frame: part  # fill in: the tf frame of your tag
    object_offset: {x: 0.0, y: 0.0, z: 0.0, roll: 0.0, pitch: 0.0, yaw: 0.0}  # fill in: the part's centroid in it
    pose_noise: 0.001

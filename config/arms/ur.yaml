# A UR arm under `ros2 launch ur_robot_driver ur_control.launch.py`, with the controller that it activates by default.
# Checked against the source of the driver's 3.8.0 (Jazzy), and not run on an arm.
# For `cell.launch.py simulated:=false params_file:=...`. Units are metres, radians, seconds and newtons.
# - Keep the speed slider at 100%, and slow the arm with max_speed. Each new trajectory resets the controller's scaled
#   clock, so a lower setting makes the motion jerky, and no slower.
# - With tf_prefix, put that prefix on both frames.
/**:
  ros__parameters:
    command_interface: joint_trajectory
    frame: base_link  # the pendant's coordinates are in `base`, which is turned half round from this
    tool_frame: tool0
    tool:
      axis: z
      # z: 0.2  # from the flange to the tip, if a gripper or an adapter makes that more than the cell's tool.length
    trajectory_topic: scaled_joint_trajectory_controller/joint_trajectory
    joint_states_topic: joint_states
    wrench_topic: force_torque_sensor_broadcaster/wrench
    max_joint_acceleration: 5.0  # as in ur_moveit_config
    object_frame: part  # fill in: the tf frame of your tag
    object_offset: {x: 0.0, y: 0.0, z: 0.0, roll: 0.0, pitch: 0.0, yaw: 0.0}  # fill in: the part's centroid in it
    pose_noise: 0.001

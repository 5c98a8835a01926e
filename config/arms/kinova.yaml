# A Gen3 with a Robotiq 2F-85 under `ros2 launch kortex_bringup gen3.launch.py gripper:=robotiq_2f_85`.
# Checked against the source of ros2_kortex 0.2.6 (Jazzy), and not run on an arm.
# For `cell.launch.py simulated:=false params_file:=...`. Units are metres, radians, seconds and newtons.
# - joint_trajectory_controller must be active, as it is at the start, and twist_controller must not.
# - The driver reports each joint within half a turn of zero, so the reading of an endless one jumps there.
# - It publishes no wrench, so a contact is noticed only when the arm falls behind.
/**:
  ros__parameters:
    command_interface: joint_trajectory
    frame: base_link
    tool_frame: end_effector_link
    tool:
      axis: z
      # z: 0.25  # from the flange to the tip, if the gripper holds the tool
    trajectory_topic: joint_trajectory_controller/joint_trajectory
    joint_states_topic: joint_states
    max_joint_acceleration: 4.0  # its MoveIt settings have 8.6; kortex_description has 1 for joints 1 to 4
    gripper:  # the force is the driver's gripper_max_force, and max_effort is ignored
      interface: parallel_gripper_command
      name: robotiq_gripper_controller/gripper_cmd
      joint: robotiq_85_left_knuckle_joint
      open: 0.0
      closed: 0.8
    finger_joints: robotiq_85_left_knuckle_joint
    finger_closed: 0.81
    finger_open: 0.0
    max_width: 0.085
    object_frame: part  # fill in: the tf frame of your tag
    object_offset: {x: 0.0, y: 0.0, z: 0.0, roll: 0.0, pitch: 0.0, yaw: 0.0}  # fill in: the part's centroid in it
    pose_noise: 0.001

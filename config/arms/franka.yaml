# An FR3 with its hand under `ros2 launch franka_fr3_moveit_config moveit.launch.py`, which starts fr3_arm_controller.
# Checked against the source of franka_ros2 3.4.0 (Jazzy), and not run on an arm.
# For `cell.launch.py simulated:=false params_file:=...`. Units are metres, radians, seconds and newtons.
# - That controller is a PD law on torque, with no integral term, so friction leaves the arm a little short.
# - The plain joint_states is a 30 Hz copy. A cell needs no fingers, but a Fetch task does: for one,
#   raise the gripper's state_publish_rate from 15 Hz.
/**:
  ros__parameters:
    command_interface: joint_trajectory
    frame: fr3_link0
    tool_frame: fr3_link8
    tool:
      axis: z
      # z: 0.2  # from the flange to the tip, if the hand holds the tool; its grip point is at 0.1034
    trajectory_topic: fr3_arm_controller/joint_trajectory
    joint_states_topic: franka/joint_states
    finger_states_topic: franka_gripper/joint_states
    wrench_topic: franka_robot_state_broadcaster/external_wrench_in_base_frame
    max_joint_acceleration: 3.75  # its MoveIt settings have 1.875 to 5, by joint
    gripper:
      interface: gripper_command
      name: franka_gripper/gripper_action
      joint: fr3_finger_joint1
      open: 0.039  # of one finger; a goal beyond the width that the hand measured for itself is aborted
      closed: 0.0
      max_effort: 20.0
    finger_joints: fr3_finger_joint1, fr3_finger_joint2
    finger_closed: 0.0
    finger_open: 0.08
    max_width: 0.08
    object_frame: part  # fill in: the tf frame of your tag
    object_offset: {x: 0.0, y: 0.0, z: 0.0, roll: 0.0, pitch: 0.0, yaw: 0.0}  # fill in: the part's centroid in it
    pose_noise: 0.001

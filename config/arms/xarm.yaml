# An xArm 6 under `ros2 launch xarm_moveit_config xarm6_moveit_realmove.launch.py add_gripper:=true report_type:=dev`.
# Checked against the source of xarm_ros2's Jazzy branch of November 2024, and not run on an arm.
# For `cell.launch.py simulated:=false params_file:=...`. Units are metres, radians, seconds and newtons.
# - report_type:=dev reports the joints at 100 Hz. The default, 5 Hz, is too slow.
# - For an xArm 5 or 7, change the digit in trajectory_topic. With `prefix`, the frames, joints and topics have it too.
# - After its first goal the gripper reports its joint only while it carries out another. A cell needs no fingers, but
#   a Fetch task wants them fresh.
/**:
  ros__parameters:
    command_interface: joint_trajectory
    frame: link_base
    tool_frame: link_eef
    tool:
      axis: z
      # z: 0.25  # from the flange to the tip, if the gripper holds the tool; its grip point is at 0.172
    trajectory_topic: xarm6_traj_controller/joint_trajectory
    joint_states_topic: xarm/joint_states  # the plain joint_states is a slow copy
    wrench_topic: xarm/uf_ftsensor_ext_states  # of the optional force sensor
    max_joint_acceleration: 10.0  # as in xarm_moveit_config
    gripper:  # the driver ignores max_effort
      interface: gripper_command
      name: xarm_gripper/gripper_action
      joint: drive_joint
      open: 0.0
      closed: 0.85
    finger_joints: drive_joint
    finger_closed: 0.85
    finger_open: 0.0
    max_width: 0.085
    object_frame: part  # fill in: the tf frame of your tag
    object_offset: {x: 0.0, y: 0.0, z: 0.0, roll: 0.0, pitch: 0.0, yaw: 0.0}  # fill in: the part's centroid in it
    pose_noise: 0.001

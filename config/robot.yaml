# Your arm, for `robot.launch.py params_file:=...`. These are the defaults. Units are metres, seconds and radians.
/**:
  ros__parameters:
    task: fetch_push
    model: fetch_push

    frame: base_link  # the robot's, with z up: of the poses, the twists and the table
    table:  # the middle of its top; the model's is 0.5 along its x and 0.7 along its y
      x: 0.7
      y: 0.0
      z: 0.4
      yaw: 0.0
    tool:  # from the end effector's pose to the grip point, 2 cm above the fingertips, in that pose's frame
      x: 0.0
      y: 0.0
      z: 0.0
      axis: z  # of that frame, along the fingers; it must point down
      finger_axis: "y"  # of that frame, along which the fingers of a cell's gripper close
    finger_joints: l_gripper_finger_joint, r_gripper_finger_joint  # their positions add up to the opening
    finger_closed: 0.0  # for joints that are not in metres, their sum at each end: 0.79 and 0 for a Robotiq 2F-85
    finger_open: 0.0
    max_width: 0.1
    model_frame: plangan_world  # with several robots, give each its own

    command_interface: twist  # or joint_trajectory, as in the files of config/arms
    tool_frame: ""  # a link of robot_description or, with twists, a tf frame in place of end_effector_pose
    object_frame: ""  # a tf frame in place of object_pose
    object_offset: {x: 0.0, y: 0.0, z: 0.0, roll: 0.0, pitch: 0.0, yaw: 0.0}  # from there to the object's centre
    trajectory_topic: joint_trajectory
    joint_states_topic: joint_states
    finger_states_topic: ""
    wrench_topic: wrench
    held_joints: ""
    max_joint_acceleration: 8.0
    gripper: {interface: width, name: gripper_command, joint: "", open: 0.0, closed: 0.0, max_effort: 0.0}
    tracker_latency: 0.0
    arm_lag: 0.0

    max_speed: 0.25
    max_force: 140.0  # newtons, if the arm publishes `wrench`
    metres_per_action: 0.033
    pose_noise: 0.002
    limits:  # of the grip point, in the model's frame, where the table's middle is (1.30, 0.75, 0.40)
      min_x: 1.03
      max_x: 1.63
      min_y: 0.37
      max_y: 1.13
      min_z: 0.421
      max_z: 0.94

    arm:  # only with simulated:=true
      command_timeout: 0.1
      gain: 1.0
      lag: 0.0
      pose_noise: 0.0
      latency: 0.0
      dropped: 0.0
      force_sensor: false
    tracker: {rate: 0.0, latency: 0.04, outliers: 0.0, stamps_on_arrival: false}  # likewise

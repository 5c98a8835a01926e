# What MoveIt Servo on Humble needs to match robot_bridge; from the source of 2.5.9. For Jazzy, see servo.yaml.
# Merge it into your arm's own Servo settings, which the node reads under `moveit_servo`. Servo ignores twists until:
#   ros2 service call /servo_node/start_servo std_srvs/srv/Trigger
command_in_type: speed_units  # metres a second, which scale.linear neither scales nor caps in this version
cartesian_command_in_topic: twist_command
incoming_command_timeout: 0.1  # stops the arm if robot_bridge dies
publish_period: 0.01
low_latency_mode: false  # or it would move by one publish_period for each twist, and those come half as often
# Servo slows the arm within these distances, to 3% at half of one. The tool pushes 4 to 10 mm above the table, so with
# a table in the planning scene the default of 2 cm makes it crawl. At 3 mm, Servo may not stop short of things.
scene_collision_proximity_threshold: 0.003
self_collision_proximity_threshold: 0.003  # Servo warns of one that is larger than the scene's

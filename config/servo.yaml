# What MoveIt Servo on Jazzy needs to match robot_bridge; from the source of 2.12.4. For Humble, see servo_humble.yaml.
# Merge it into your arm's own Servo settings, which the node reads under `moveit_servo`. Servo ignores twists until:
#   ros2 service call /servo_node/switch_command_type moveit_msgs/srv/ServoCommandType "{command_type: 1}"
command_in_type: speed_units  # the default, unitless, would take metres a second for shares of its top speed
scale:
  linear: 0.5  # metres a second; a faster twist is cut to this, so keep it at twice the bridge's max_speed
cartesian_command_in_topic: twist_command
incoming_command_timeout: 0.1  # stops the arm if robot_bridge dies
publish_period: 0.01
# Servo slows the arm within these distances, to 3% at half of one. The tool pushes 4 to 10 mm above the table, so with
# a table in the planning scene the default of 2 cm makes it crawl. At 3 mm, Servo may not stop short of things.
scene_collision_proximity_threshold: 0.003
self_collision_proximity_threshold: 0.003  # Servo refuses one that is larger than the scene's

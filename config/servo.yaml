# What MoveIt Servo needs to match robot_bridge. Merge it into your arm's own Servo settings.
command_in_type: speed_units  # the default, unitless, would take metres a second for shares of its top speed
cartesian_command_in_topic: twist_command
incoming_command_timeout: 0.1  # stops the arm if robot_bridge dies
publish_period: 0.01

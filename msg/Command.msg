# The action that answers one observation. When commands cease, the robot holds its pose.

std_msgs/Header header
uint64 episode                # of the observation answered
uint64 step
float64[] action              # clipped to the task's limits; empty to hold the pose for one step

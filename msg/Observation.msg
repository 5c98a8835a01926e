# The robot and its object at one control step.

std_msgs/Header header        # frame_id is the world frame
uint64 episode                # changes at every reset and restart, and never repeats
uint64 step                   # counts up from 0 within an episode
string task                   # what the vector describes, such as fetch_push
float64[] vector              # the task's observation
float64[] applied_action      # what the robot really did to get here; empty at step 0
geometry_msgs/Point achieved  # where the object is, in metres
float64 uncertainty           # metres: the standard error of each coordinate of `achieved`; 0 from a simulator
float64 noise                 # metres: the standard deviation of one measurement of such a coordinate
Safety safety

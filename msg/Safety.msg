# What the robot's safety layer has done. Places and directions are in the observation's frame.

uint8 OBSTACLE=0
uint8 END_OF_REACH=1                  # a force sensor felt nothing
uint8 NO_RESPONSE=2                   # the tool was not seen to back off either

bool probing                          # the layer has the arm, and takes a command only as leave to go on
bool limited                          # the workspace limits held the tool back in this step
uint32 stalls                         # stops that a probe has confirmed, so far; the next three describe the latest
uint8 stall_cause
geometry_msgs/Point stall_position    # of the tool, in metres
geometry_msgs/Vector3 stall_direction # in which it could not go on
string fault                          # why the robot holds whatever it is told; empty if it does not

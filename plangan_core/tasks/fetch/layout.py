"""Where things are in Fetch's observation and on its table. Metres, world frame."""

from plangan_core.runtime.spec import Box

OBSERVATION_DIM = 25
GRIPPER = slice(0, 3)
CUBE = slice(3, 6)
CUBE_FROM_GRIPPER = slice(6, 9)
FINGERS = slice(9, 11)
CUBE_EULER = slice(11, 14)
CUBE_RELATIVE_VELOCITY = slice(14, 17)  # the cube's minus the gripper's, per step
CUBE_SPIN = slice(17, 20)  # radians per step
GRIPPER_VELOCITY = slice(20, 23)  # per step

TABLE = Box((1.05, 0.40), (1.55, 1.10))
TABLE_HEIGHT = 0.40
TABLE_CENTRE = (1.30, 0.75, TABLE_HEIGHT)  # of its top
CUBE_SIZE = 0.05
CUBE_REST_HEIGHT = 0.425

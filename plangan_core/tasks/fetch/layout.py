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
GRIPPER_LIMITS = Box((1.03, 0.37, 0.421), (1.63, 1.13, 0.94))  # the simulator's, and a real arm's by default
METRES_PER_STEP = 0.033  # that a free gripper covers under a full-scale action
CUBE_SIZE = 0.05
CUBE_REST_HEIGHT = 0.425

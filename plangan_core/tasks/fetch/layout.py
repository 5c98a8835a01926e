"""Where things are in Fetch's observation and on its table. Metres, world frame."""

from plangan_core.cell.description import Cell, Part, Table, Tool, rectangle
from plangan_core.runtime.box import Box
from plangan_core.runtime.spec import Arm, Pushing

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

CELL = Cell(
    part=Part(outline=rectangle(CUBE_SIZE, CUBE_SIZE), height=CUBE_SIZE, mass=2.0, friction=1.0),
    tool=Tool(diameter=0.03, length=0.06),  # the closed fingers
    table=Table(center=TABLE_CENTRE, size=(0.5, 0.7)),
    tolerance=0.05,
)
# In a step, the gripper covers about two thirds of the way that an action names.
ARM = Arm(position_index=GRIPPER.start, metres_per_action=0.05, position_gain=1.35)
PUSHING = Pushing(
    object_radius_m=CUBE_SIZE / 2,
    inner_radius_m=CUBE_SIZE / 2,
    finger_radius_m=0.015,
    standoff_m=0.06,
    push_height_m=0.431,  # fingertips low enough not to tip the cube, palm high enough to clear an 8 cm wall
    touch_height_m=0.4695,
    travel_height_m=0.525,
)

# For a cell with a gripper. The joints can lift this part only near the arm's base, and the wall runs out from there.
start: [1.40, 0.63]
targets: [[1.40, 0.87], [1.40, 0.63]]
walls:
  - {center: [1.34, 0.75], size: [0.60, 0.02, 0.05]}
cube_mass: 2.5
max_torque: 12.0

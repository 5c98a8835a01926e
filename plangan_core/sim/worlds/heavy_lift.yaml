# For a cell with a gripper. The shoulder can lift this part only near the arm's base, and the wall runs out from there.
start: [1.40, 0.63]
targets: [[1.40, 0.87], [1.40, 0.63]]
walls:
  - {center: [1.34, 0.75], size: [0.60, 0.02, 0.05]}
patches:  # a smooth plate, on which it can slide it
  - {center: [1.34, 0.75], size: [0.60, 0.60], friction: 0.15}
cube_mass: 2.0
shoulder_torque: 9.7

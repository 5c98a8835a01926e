# For a cell with a gripper. The part must go over a wall, and come down again to pass under a shelf.
start: [1.17, 0.75]
targets: [[1.52, 0.75], [1.17, 0.75]]
walls:
  - {center: [1.25, 0.75], size: [0.02, 0.70, 0.05]}
  - {center: [1.50, 0.75], size: [0.16, 0.70, 0.15], bottom: 0.165}

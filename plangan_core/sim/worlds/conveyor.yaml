# A belt across nearly all of the workspace, which carries the cube sideways off every route to the far target.
start: [1.22, 0.75]
targets: [[1.46, 0.75], [1.22, 0.75]]
patches:
  - {center: [1.34, 0.75], size: [0.10, 0.50], velocity: [0.0, 0.3]}

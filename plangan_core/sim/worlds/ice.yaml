# A patch across the direct route on which the cube slides fifty times more freely.
start: [1.22, 0.75]
targets: [[1.46, 0.75], [1.22, 0.75]]
patches:
  - {center: [1.34, 0.75], size: [0.14, 0.30], friction: 0.02}

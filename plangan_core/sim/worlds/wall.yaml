# A short wall across the direct route.
start: [1.22, 0.75]
targets: [[1.46, 0.75], [1.22, 0.75]]
walls:
  - {center: [1.34, 0.75], size: [0.02, 0.12, 0.06]}

# An L-shaped trap: the direct route ends in its inner corner, from which no push frees the cube.
start: [1.22, 0.66]
targets: [[1.46, 0.88], [1.22, 0.66]]
walls:
  - {center: [1.37, 0.74], size: [0.02, 0.16, 0.06]}
  - {center: [1.31, 0.81], size: [0.14, 0.02, 0.06]}

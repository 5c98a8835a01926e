# A cube five times as heavy as the one in training.
start: [1.22, 0.75]
targets: [[1.46, 0.75], [1.22, 0.75]]
cube_mass: 10.0

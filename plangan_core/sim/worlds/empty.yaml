# The stock table.
start: [1.22, 0.75]
targets: [[1.46, 0.75], [1.22, 0.75]]

# A Panda that pushes a 10 cm T to within 5 mm and 5 degrees.
arm: panda
part:
  outline: [[-0.05, 0.05], [0.05, 0.05], [0.05, 0.025], [0.0125, 0.025],
            [0.0125, -0.05], [-0.0125, -0.05], [-0.0125, 0.025], [-0.05, 0.025]]
  height: 0.03
tolerance: {position: 0.005, angle: 0.087}

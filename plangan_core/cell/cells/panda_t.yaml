# A Panda that pushes a 12 cm T to within 5 mm and 5 degrees.
arm: panda
part:
  outline: [[-0.06, 0.06], [0.06, 0.06], [0.06, 0.03], [0.015, 0.03], [0.015, -0.06], [-0.015, -0.06], [-0.015, 0.03], [-0.06, 0.03]]
  height: 0.03
tolerance: {position: 0.005, angle: 0.087}

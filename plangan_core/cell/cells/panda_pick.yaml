# A Panda that picks up a box, and sets it down within 5 mm and 5 degrees.
skill: pick_and_place
arm: panda
part: {box: [0.08, 0.04, 0.03]}
tolerance: {position: 0.005, angle: 0.087}

# Your arm, for `cell.launch.py simulated:=false params_file:=...`. The table and the limits come from the model's cell.
# This one takes twists: config/arms has files for drivers that take trajectories.
# These are the defaults. Units are metres, seconds and newtons.
/**:
  ros__parameters:
    frame: base_link  # the arm's base frame: of the poses, the twists and the targets
    tool:
      axis: z  # of end_effector_pose, along the tool; it must point down
      # end_effector_pose is taken for the flange, with the tip the cell's tool.length along that axis.
      # If it is another frame, give the way from there to the tip. An axis that is left out keeps that default.
      # x: 0.0
      # y: 0.0
      # z: 0.1
    max_speed: 0.25
    max_force: 140.0  # if the arm publishes `wrench`
    pose_noise: 0.002

"""An arm that is driven by joint trajectories. This is the one part of a robot's side that needs the `sim` extra."""

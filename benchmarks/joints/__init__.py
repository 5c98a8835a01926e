"""An arm that is driven by joint trajectories."""

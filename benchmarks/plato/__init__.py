"""PLATO beside its baselines: on the paper's quadrotor, and on Fetch."""

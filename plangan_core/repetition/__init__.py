"""Repeats a task in a world that differs from the model: a router picks waypoints, and a controller reaches them."""

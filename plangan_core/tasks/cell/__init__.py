"""A cell as a task: pushing the user's part to a point or to a pose."""

"""Stands between a real arm's poses and twists and the control protocol. It needs numpy alone."""

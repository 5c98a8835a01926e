"""Cells: the user's own parts, arms and tables."""

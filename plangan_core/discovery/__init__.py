"""Finds a task's structure from its steps."""

"""Pushing to a pose."""

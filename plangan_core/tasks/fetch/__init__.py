"""Gymnasium-Robotics' Fetch arm."""

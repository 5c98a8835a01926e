"""Collects experience, trains PlanGAN on it, and exports the result."""

"""Picking, placing and carrying."""

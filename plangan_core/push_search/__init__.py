"""Pushes a flat part to a pose: a search over whole pushes, with a learned value at its leaves.

In the part's frame a push always has the same outcome. So a learned one-step model is rolled out once, into a table.
"""

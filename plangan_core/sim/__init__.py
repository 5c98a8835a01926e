"""MuJoCo scenes built from a cell, simulated hardware, and worlds."""

"""The safety layer, on a simulated clock: at obstacles, on a clear table, and under noise."""

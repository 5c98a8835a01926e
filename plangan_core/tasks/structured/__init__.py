"""The general representation, and the structure that it is built from."""

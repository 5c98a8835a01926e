"""GATS: the paper's goldfish, and the controller at each depth."""

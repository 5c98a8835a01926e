"""Causal InfoGAN (Kurutach, Tamar, Yang, Russell and Abbeel, 2018): plans from logs that hold no actions."""

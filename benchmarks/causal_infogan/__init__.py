"""Causal InfoGAN: the paper's particle domains, walkthroughs in images, and routes on Fetch."""

"""GATS (Azizzadenesheli et al., 2018): a short search in a generative model, with a Q-function at the leaves."""

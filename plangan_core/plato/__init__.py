"""PLATO (Kahn, Zhang, Levine and Abbeel, 2017): a teacher that sees the true state trains a policy that does not."""

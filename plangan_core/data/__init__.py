"""Episodes, and the batches drawn from them."""

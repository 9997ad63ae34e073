"""Hand-written forward and backward passes that are faster than autograd on a CPU."""

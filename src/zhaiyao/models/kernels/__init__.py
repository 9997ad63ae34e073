"""Hand-written forward and backward passes that are faster on a CPU than torch's own.

Each module says what it replaces. In a backward pass, `d_x` is the loss's gradient for `x`.
"""

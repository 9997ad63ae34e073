"""Decoding in NumPy: beam search, sampling, MBR and constrained decoding.

It sees a network only through `contract.Backend`, and imports no torch.
"""

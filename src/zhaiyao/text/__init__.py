"""Cleaning, tokenizers, the vocabulary, word vectors, and the units that text is counted in."""

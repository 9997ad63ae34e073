"""Tokenizers, the vocabulary, and the units that text is counted in."""

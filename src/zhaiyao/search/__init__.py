"""Decoding, in NumPy: it knows no model class and imports no torch."""

"""The xlsx format: what its XML says beyond the values, and writing it."""

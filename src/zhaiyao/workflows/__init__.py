"""The public functions. Each command calls the function of its own name."""

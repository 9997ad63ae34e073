"""Several processes, on one machine or many, that share one piece of work."""

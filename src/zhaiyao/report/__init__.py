"""Pictures and logs of a run, for people and for TensorBoard."""

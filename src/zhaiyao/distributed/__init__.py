"""Several processes, on one machine or many, that share a training or a prediction."""

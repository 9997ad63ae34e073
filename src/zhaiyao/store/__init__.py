"""All saving and loading: the model folder, the checkpoint, and migrations of older formats."""

"""Tables in and out, and their way to batches of token ids."""

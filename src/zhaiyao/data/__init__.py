"""Training data: from a table's rows to pairs of texts, tokens, ids and padded batches."""

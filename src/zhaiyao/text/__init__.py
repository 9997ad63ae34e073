"""Text processing: normalisation, sentences, quantities, constraints and tokenization."""

"""Text to tokens and ids: cleaning, tokenizers, the vocabulary and word vectors."""

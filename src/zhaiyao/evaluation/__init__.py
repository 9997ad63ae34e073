"""How good a model is: its outputs beside a baseline's, or a language model's perplexity."""

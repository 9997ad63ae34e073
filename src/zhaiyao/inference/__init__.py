"""Text in, text out: trained models, baselines, and the model folder."""

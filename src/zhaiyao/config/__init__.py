"""Settings, tasks, model families, presets, and the function that resolves settings."""

"""The presets, as TOML files of what differs from the base, and the way to full settings."""

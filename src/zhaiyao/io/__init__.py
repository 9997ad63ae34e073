"""Files: atomic writes, locks, permissions, streamed reading, and arrays on disk."""

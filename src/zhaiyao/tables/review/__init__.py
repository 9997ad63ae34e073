"""The columns that `fill` adds: reading the edits and marks in them, and writing them again."""

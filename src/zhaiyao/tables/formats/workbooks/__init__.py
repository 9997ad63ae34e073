"""Workbooks: a reader for each kind, the text that their cells show, and writing xlsx."""

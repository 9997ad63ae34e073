"""The workbench's projects: a private folder each, with an SQLite database, files and a model."""

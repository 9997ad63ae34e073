"""The file formats of tables: a module for each, listed in `registry`."""

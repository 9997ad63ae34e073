"""Tables in any file format, and the detection of their header and columns."""

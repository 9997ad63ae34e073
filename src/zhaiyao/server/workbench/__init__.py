"""The workbench: the web application of `zhaiyao app`."""

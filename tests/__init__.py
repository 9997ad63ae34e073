"""The tests mirror src/zhaiyao. They are a package, so that `tests.io` does not shadow `io`."""

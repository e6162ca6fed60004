"""The dataset sources, one to a file. Each declares a `SOURCE`."""

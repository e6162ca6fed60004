"""The commands, one to a file. Each file has a `command`."""

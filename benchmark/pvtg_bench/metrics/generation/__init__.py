"""Generation metrics, one family to a file. Each has `declare(protocol)`."""

"""The metrics, and what each of the two tasks hands them."""

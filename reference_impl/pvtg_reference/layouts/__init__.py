"""Layout methods: a background frame, inset frames and a title."""

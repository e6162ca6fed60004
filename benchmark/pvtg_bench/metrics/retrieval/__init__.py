"""Retrieval metrics, one to a file. Each file lists its `METRICS`."""

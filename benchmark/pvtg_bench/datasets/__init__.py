"""Datasets: from source files to a prepared folder, and from that folder to queries and labels."""

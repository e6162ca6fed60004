"""Stage 2 of PVTG: from a retriever's best frames to a thumbnail. Start at `algorithm.py`."""

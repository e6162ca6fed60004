"""EEG-SVRec's own files (Zhang et al., 2024). `sources/eegsvrec.py` makes a dataset of them."""

"""Frozen releases: a dataset's shots, labels and features with no pixels. See docs/releases.md."""

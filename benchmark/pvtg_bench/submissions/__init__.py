"""Submissions: their card, their files, and the checks that come before any scoring."""

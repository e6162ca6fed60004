"""Stage 1: methods that rank a video's shots for one user. One method a file."""

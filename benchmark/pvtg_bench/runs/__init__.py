"""`run`: a method and a dataset in, a submission out."""

"""The protocols, one to a file. `pvtg_bench.protocol` says what one is."""

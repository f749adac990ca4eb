"""One module for each table. Each has `measure_peer`, `measure_ours` and `present`."""

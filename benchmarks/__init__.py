"""seq2seq and Eole side by side: `python -m benchmarks --help`."""

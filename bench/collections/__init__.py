"""Time and memory on large collections: `python -m bench.collections`."""

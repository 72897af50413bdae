"""How often kinetrace is right, on public data. `python -m bench.accuracy` runs it."""

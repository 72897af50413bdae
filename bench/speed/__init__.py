"""kinetrace's speed beside its peers. Run `python -m bench.speed --help` from the repository."""

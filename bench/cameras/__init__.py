"""How well and how fast `scan` works."""

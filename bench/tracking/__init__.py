"""How well and how fast subjects are followed."""

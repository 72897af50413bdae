"""Neural networks. torch and transformers enter here, and only when a network is run."""

# It has to be listening before any fork.
from kinetrace.neural import forks as forks

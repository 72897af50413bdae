"""Neural networks. torch and transformers enter here, and only when a network is run."""

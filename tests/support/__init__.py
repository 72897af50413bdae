"""What tests and benchmarks share: made-up inputs, independent oracles and local servers."""

"""The experiments of both papers, beside the figures that they report."""

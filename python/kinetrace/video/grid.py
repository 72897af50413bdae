"""The grid of 8x8 blocks that vectors and coding maps lie on."""

BLOCK = 8


def block_count(pixels: int) -> int:
    """How many blocks cover a side. The last may be partial."""
    return -(-pixels // BLOCK)

"""Working through an image in pieces that stay in the processor's cache."""

BLOCK_PIXELS = 32768


def row_blocks(shape: tuple[int, ...]) -> list[slice]:
    height, width = shape[:2]
    rows = max(1, BLOCK_PIXELS // width)
    return [slice(start, start + rows) for start in range(0, height, rows)]

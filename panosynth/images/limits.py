"""The largest image that is read. Decoders check it from the header, before they allocate."""

from ..errors import UserError

MAX_PIXELS = 2**28
"""Above a survey scanner's 20480×10240."""


def check_size(origin: object, width: int, height: int) -> None:
    if min(width, height) < 1:
        raise UserError(f"{origin} is empty: {width}×{height} pixels. Replace it.")
    if width * height > MAX_PIXELS:
        raise UserError(
            f"{origin} is {width}×{height}, past the limit of {MAX_PIXELS:,} pixels. "
            "Shrink it first."
        )

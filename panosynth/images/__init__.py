"""Colour and depth files, to and from RGB uint8 and float32 metres."""

from typing import TYPE_CHECKING

from ..lazy import lazy_attributes
from .suffixes import COLOUR_SUFFIXES, DEPTH_SUFFIXES

if TYPE_CHECKING:
    from .reading import check_same_shape, read_colour, read_depth
    from .writing import write_colour, write_depth

__all__ = [
    "COLOUR_SUFFIXES",
    "DEPTH_SUFFIXES",
    "check_same_shape",
    "read_colour",
    "read_depth",
    "write_colour",
    "write_depth",
]
__getattr__ = lazy_attributes(
    __name__,
    {
        "check_same_shape": ".reading",
        "read_colour": ".reading",
        "read_depth": ".reading",
        "write_colour": ".writing",
        "write_depth": ".writing",
    },
)

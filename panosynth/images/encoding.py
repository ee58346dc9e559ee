"""What a depth file's values mean."""

from pydantic import Field, PositiveFloat

from ..config import Settings


class Encoding(Settings):
    """How a depth file's values become metres."""

    scale: PositiveFloat | None = None
    """Stored units in a metre. Floats default to metres; integers have no default."""
    hole: float | None = None
    """A stored value that means missing, besides those that always do."""
    rotate_bits: int = Field(default=0, ge=0, lt=16)
    """Places by which 16-bit values are first rotated to the right."""
    plausible: tuple[PositiveFloat, PositiveFloat] = (0.02, 100)
    """A median outside these metres means a wrong unit."""

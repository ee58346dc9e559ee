"""Dense depth to sparse depth."""

from typing import TYPE_CHECKING

from ..lazy import lazy_attributes

if TYPE_CHECKING:
    from .pattern import STEPS, Pattern, Sampled, parse_pattern, sparsify

__all__ = ["STEPS", "Pattern", "Sampled", "parse_pattern", "sparsify"]
# `inspect` needs only `projection`, and importing pydantic would double its time.
__getattr__ = lazy_attributes(__name__, dict.fromkeys(__all__, ".pattern"))

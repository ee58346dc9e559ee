"""Dense depth to sparse depth."""

from .pattern import STEPS, Pattern, parse_pattern, sparsify
from .step import Sampled

__all__ = ["STEPS", "Pattern", "Sampled", "parse_pattern", "sparsify"]

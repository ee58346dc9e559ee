"""Dense depth to sparse depth."""

from .pattern import STEPS, Pattern, Sampled, parse_pattern, sparsify

__all__ = ["STEPS", "Pattern", "Sampled", "parse_pattern", "sparsify"]

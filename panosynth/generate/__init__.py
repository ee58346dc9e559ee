"""Turning a source into a cache."""

from .run import Part, generate, parse_patterns

__all__ = ["Part", "generate", "parse_patterns"]

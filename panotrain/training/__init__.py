"""Masked pre-training and fine-tuning on caches."""

from typing import TYPE_CHECKING

from panosynth.lazy import lazy_attributes

if TYPE_CHECKING:
    from .fitting import fit

__all__ = ["fit"]
__getattr__ = lazy_attributes(__name__, {"fit": ".fitting"})

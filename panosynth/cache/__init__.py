"""The cache: a manifest and immutable shards, in HDF5 or Zarr 3."""

from typing import TYPE_CHECKING

from ..lazy import lazy_attributes

if TYPE_CHECKING:
    from .reader import Cache, open_cache

__all__ = ["Cache", "open_cache"]
# Importing NumPy, which `verify` does not need, takes longer than verifying a small cache.
__getattr__ = lazy_attributes(__name__, dict.fromkeys(__all__, ".reader"))

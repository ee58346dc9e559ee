"""The cache: a manifest and immutable shards, in HDF5 or Zarr 3."""

from .reader import Cache, open_cache

__all__ = ["Cache", "open_cache"]

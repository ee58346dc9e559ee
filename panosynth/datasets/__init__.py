"""Datasets on disk, found and read as `datasets.yaml` describes them."""

from .options import SourceOptions
from .sources import find_source

__all__ = ["SourceOptions", "find_source"]

"""Turn RGB-D datasets into caches of sparse depth, and read them back."""

from typing import TYPE_CHECKING

from .errors import UserError
from .lazy import lazy_attributes

if TYPE_CHECKING:
    from .cache import open_cache
    from .cameras import Camera
    from .patterns import sparsify
    from .sample import Sample

__all__ = ["Camera", "Sample", "UserError", "open_cache", "sparsify"]
__getattr__ = lazy_attributes(
    __name__,
    {"Camera": ".cameras", "Sample": ".sample", "open_cache": ".cache", "sparsify": ".patterns"},
)

"""Train, score and run depth-completion networks on panosynth caches."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from panosynth.extras import how_to_install
from panosynth.lazy import lazy_attributes

if find_spec("torch") is None:
    raise ModuleNotFoundError(how_to_install("torch"), name="torch")

if TYPE_CHECKING:
    from .completion import load
    from .dataset import CacheDataset
    from .evaluation import evaluate
    from .training import fit

__all__ = ["CacheDataset", "evaluate", "fit", "load"]
__getattr__ = lazy_attributes(
    __name__,
    {
        "CacheDataset": ".dataset",
        "evaluate": ".evaluation",
        "fit": ".training",
        "load": ".completion",
    },
)

"""What `generate` asks of a dataset, whether it reads files or renders them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from .cameras import Camera

DEFAULT_PATTERN = "scanning"
MEASURED = "measured"
"""The pattern name of a sensor's own sparse map."""


@dataclass(frozen=True, slots=True)
class Record:
    """One sample before it is read: small, and cheap to send to a worker."""

    id: str
    """Unique in its dataset, and independent of where the dataset is mounted."""
    scene: str
    """The building or drive, under one name in every dataset that is known to hold it."""
    split: str
    files: tuple[Path, ...] = ()
    """Every file that the sample is read from."""


@dataclass(frozen=True, slots=True)
class Frame:
    """A decoded sample at the cache's size. It has dense depth, measured depth or both."""

    camera: Camera
    rgb: np.ndarray
    """H×W×3 uint8."""
    depth: np.ndarray | None
    """H×W float32 metres, 0 where missing."""
    measured: np.ndarray | None = None
    """The sensor's own sparse map, in the same form as `depth`."""


class Loader(Protocol):
    def __call__(self, record: Record) -> Frame:
        """Raises `UserError`, naming the file, when the sample cannot be read."""


@dataclass(frozen=True)
class Source:
    """A dataset that has been found and is ready to read."""

    name: str
    records: Sequence[Record]
    """In an order that does not depend on directory listings."""
    load: Loader
    """Picklable and small: it does not hold the records."""
    size: tuple[int, int]
    """Width and height of every frame."""
    panoramic: bool
    max_depth: float | None
    """The cap in metres for training and evaluation. The cache keeps all depth."""
    default_patterns: tuple[str, ...]
    settings: dict[str, Any]
    """Everything else that decides the frames' contents, as JSON values, without the root."""
    notes: tuple[str, ...] = ()
    """Lines to show before starting: found against expected counts, unpaired files."""

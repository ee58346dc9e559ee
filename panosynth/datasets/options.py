"""What a user may choose when a dataset is read."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, PositiveFloat, PositiveInt, field_validator

from ..cameras import Intrinsics
from ..config import Settings
from ..images.limits import check_size
from .intrinsics import parse_intrinsics


def _parse_size(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return value
    if not (sides := re.fullmatch(r"\s*(\d+)\s*[xX×,]\s*(\d+)\s*", str(value))):
        raise ValueError("give the width and height, such as 512x256")
    return sides.groups()


def _within_limit(size: tuple[int, int]) -> tuple[int, int]:
    check_size("the size", *size)
    return size


Size = Annotated[
    tuple[PositiveInt, PositiveInt], BeforeValidator(_parse_size), AfterValidator(_within_limit)
]
GivenIntrinsics = Annotated[Intrinsics, BeforeValidator(parse_intrinsics)]


class SourceOptions(Settings):
    """Whatever is None comes from the dataset's entry."""

    size: Size | None = None
    seed: int = 0
    count: PositiveInt | None = None
    """How many rooms to render, or how many samples to take, evenly spread."""
    splits: dict[str, tuple[Path, ...]] = {}  # noqa: RUF012
    """For a split's name, the list files that name its samples."""
    shares: dict[str, float] = {}  # noqa: RUF012
    """For a split's name, the share of the training samples to hold out for it."""
    exclude: Path | None = None
    """A list file of samples to leave out."""
    max_depth: PositiveFloat | None = None
    depth_scale: PositiveFloat | None = None
    intrinsics: GivenIntrinsics | None = None
    no_crop: bool = False
    depth_is_sparse: bool = False

    @field_validator("splits", mode="before")
    @classmethod
    def _allow_one_list(cls, splits: Any) -> Any:
        if not isinstance(splits, dict):
            return splits
        return {
            name: [lists] if isinstance(lists, str | Path) else lists
            for name, lists in splits.items()
        }

"""From a sample's files to a frame at the cache's size."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..cameras import Camera, Intrinsics
from ..errors import UserError
from ..images.encoding import Encoding
from ..images.reading import check_same_shape, read_colour, read_stored_depth, same_shape
from ..images.units import to_metres
from ..resize import resize_colour, resize_dense, resize_sparse
from ..source import Frame, Record
from .entry import DEPTH, INTRINSICS, RGB, SPARSE, Crop
from .intrinsics import read_intrinsics
from .records import FileRecord

Box = tuple[int, int, int, int]
"""Left, top, width and height, in pixels of the colour file."""


@dataclass(frozen=True)
class FileLoader:
    size: tuple[int, int]
    panoramic: bool
    intrinsics: Intrinsics | None
    """For all samples; without them each sample has a file of its own."""
    intrinsics_size: tuple[int, int] | None
    crop: Crop | None
    sparse_is_raster: bool

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "intrinsics": self.intrinsics and list(self.intrinsics),
            "intrinsics_size": self.intrinsics_size and list(self.intrinsics_size),
            "crop": self.crop and self.crop.model_dump(mode="json"),
            "sparse_is_raster": self.sparse_is_raster,
        }

    def __call__(self, record: Record) -> Frame:
        assert isinstance(record, FileRecord)
        files = record.by_role
        rgb = read_colour(files[RGB], at_least=self.size if self.panoramic else None)
        height, width = rgb.shape[:2]
        camera = self._camera(files, record.intrinsics_key, width, height)
        stored = read_depths(record)
        for role, values in stored.items():
            check_same_shape(files[RGB], rgb, files[role], values)
        if self.crop:
            box = _crop_box(self.crop, width, height, files[RGB])
            camera, rgb = camera.cropped(*box), _cropped(rgb, box, width, height)
            stored = {role: _cropped(values, box, width, height) for role, values in stored.items()}

        metres = {
            role: self._metres(stored[role], role, encoding, files[role])
            for role, encoding in encodings(record, stored).items()
        }
        return Frame(
            camera.resized(*self.size),
            resize_colour(rgb, self.size),
            metres.get(DEPTH),
            metres.get(SPARSE),
        )

    def _metres(self, stored: np.ndarray, role: str, encoding: Encoding, path: Path) -> np.ndarray:
        if role == DEPTH or self.sparse_is_raster:
            return to_metres(resize_dense(stored, self.size), encoding, path)
        return resize_sparse(to_metres(stored, encoding, path), self.size)

    def _camera(self, files: dict[str, Path], key: str, width: int, height: int) -> Camera:
        if self.panoramic:
            if not is_panorama(width, height):
                raise not_a_panorama(files[RGB], width, height)
            return Camera.equirectangular(*self.size)
        if self.intrinsics is None or self.intrinsics_size is None:
            return Camera(width, height, read_intrinsics(files[INTRINSICS], key))
        if not same_shape((width, height), self.intrinsics_size):
            raise UserError(
                f"{files[RGB]} is {width}×{height}, but the intrinsics are for frames of "
                f"{'×'.join(map(str, self.intrinsics_size))}. Convert each camera's frames apart, "
                "with their own --intrinsics."
            )
        return Camera(*self.intrinsics_size, self.intrinsics).resized(width, height)


def read_depths(record: FileRecord) -> dict[str, np.ndarray]:
    """The values that a sample's dense and sparse files store, by role."""
    files = record.by_role
    return {role: read_stored_depth(files[role]) for role in (DEPTH, SPARSE) if role in files}


def encodings(record: FileRecord, stored: dict[str, np.ndarray]) -> dict[str, Encoding]:
    """Where a sample has both integers and floats, the scale is the integers' alone."""
    chosen = dict.fromkeys(stored, record.encoding)
    floats = [role for role, values in stored.items() if values.dtype.kind == "f"]
    if 0 < len(floats) < len(stored):
        chosen[floats[0]] = record.encoding.model_copy(update={"scale": None})
    return chosen


def is_panorama(width: int, height: int) -> bool:
    return abs(width - 2 * height) <= 1  # An odd width cannot be exactly twice the height.


def not_a_panorama(path: object, width: int, height: int) -> UserError:
    return UserError(
        f"{path} is {width}×{height}, but a panorama is 2:1, twice as wide as it is high. "
        "For pinhole frames, give --intrinsics fx,fy,cx,cy."
    )


def _crop_box(crop: Crop, width: int, height: int, path: Path) -> Box:
    across, down = crop.size or (round(width * crop.share), round(height * crop.share))
    if across > width or down > height:
        raise UserError(
            f"{path} is {width}×{height}, smaller than the dataset's crop of {across}×{down}. "
            "Use the original files, or give --no-crop."
        )
    top = height - down if crop.keep == "bottom" else (height - down) // 2
    return (width - across) // 2, top, across, down


def _cropped(image: np.ndarray, box: Box, width: int, height: int) -> np.ndarray:
    """`image` may have another size than the `width` and `height` in which `box` is measured."""
    left, top, across, down = box
    x, y = image.shape[1] / width, image.shape[0] / height
    return image[
        round(top * y) : round((top + down) * y), round(left * x) : round((left + across) * x)
    ]

"""Completing files, and writing the results in the form that they came in."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from panosynth.cameras import Camera
from panosynth.datasets import SourceOptions
from panosynth.datasets.intrinsics import doubts, read_intrinsics
from panosynth.datasets.loading import is_panorama
from panosynth.errors import UserError
from panosynth.images.encoding import Encoding
from panosynth.images.reading import check_same_shape, read_colour, read_stored_depth, same_shape
from panosynth.images.units import to_metres
from panosynth.images.writing import write_depth, write_stored_depth
from panosynth.progress import progress, say
from panosynth.read_ahead import read_ahead
from panosynth.report.ply import write_ply
from panosynth.report.sheets import sheet, write_png
from panosynth.resize import resize_colour, resize_dense, resize_sparse

from .completion import Completer
from .prediction_plan import Job, Plan, swapped

READERS, WRITERS = 1, 2
"""Threads that handle files while the model works on another pair."""
Given = TypeVar("Given")
Made = TypeVar("Made")


class _Input(NamedTuple):
    job: Job
    camera: Camera
    rgb: np.ndarray
    sparse: np.ndarray
    """`stored / scale` at the output's size."""
    stored: np.ndarray
    """As in the file."""
    scale: float
    in_metres: bool


class Predictor:
    def __init__(self, model: Completer, options: SourceOptions, denoise: bool = False) -> None:
        self.model, self.options, self.denoise = model, options, denoise
        self._said: set[str] = set()

    def run(self, plan: Plan) -> Iterator[Path]:
        """Yield each file as it is written. A bad pair is named at once, and fails the run last."""
        read = read_ahead(_passing_errors(partial(self._read, plan)), plan.jobs, READERS)
        completed = map(_passing_errors(self._complete), read)
        outcomes = read_ahead(_passing_errors(self._write), completed, WRITERS)
        done = []
        with progress("Completing", len(plan.jobs), quiet=len(plan.jobs) == 1) as advance:
            for job, error in zip(plan.jobs, outcomes, strict=True):
                advance(1)
                if error is None:
                    done.append(job)
                    yield from job.outputs
                elif len(plan.jobs) == 1:
                    raise error
                else:
                    say(f"Skipped: {error}")
        if plan.page and done:
            self._write_page(plan, done)
            yield plan.page
        if failed := len(plan.jobs) - len(done):
            raise UserError(
                f"{failed} of {len(plan.jobs)} pairs could not be completed. Each is named above."
            )

    def _write(self, completed: tuple[_Input, np.ndarray]) -> None:
        given, dense = completed
        job = given.job
        if _converts(job):
            write_depth(job.depth, dense)
        else:
            write_stored_depth(job.depth, self._as_stored(given, dense))
        if job.preview:
            factor, unit = (1, "m") if given.in_metres else (given.scale, "units")
            panels = {"sparse input": given.sparse * factor, "completed": dense * factor}
            write_png(job.preview, sheet({"colour": given.rgb, **panels}, job.id, unit))
        if job.ply:
            write_ply(job.ply, given.rgb, dense, given.camera)

    def _read(self, plan: Plan, job: Job) -> _Input:
        rgb, stored = _read_pair(job.colour, job.sparse)
        check_same_shape(job.colour, rgb, job.sparse, stored)
        if _converts(job) and job.depth.suffix.lower() == ".png":
            raise UserError(
                f"{job.depth} would hold whole numbers in another unit than {job.sparse}. "
                f"End its name with {job.sparse.suffix}."
            )
        scale = self.options.depth_scale
        in_metres = scale is not None or stored.dtype.kind == "f"
        if not (in_metres or self.model.needs_metres or job.ply or _converts(job) or plan.page):
            scale = _nominal_scale(stored)
        sparse = to_metres(stored, Encoding(scale=scale), job.sparse)
        size = self.options.size or (stored.shape[1], stored.shape[0])
        camera = self._camera(job, rgb, size)
        rgb, sparse = resize_colour(rgb, size), resize_sparse(sparse, size)
        return _Input(job, camera, rgb, sparse, stored, scale or 1, in_metres)

    def _camera(self, job: Job, rgb: np.ndarray, size: tuple[int, int]) -> Camera:
        intrinsics = self.options.intrinsics or (job.intrinsics and read_intrinsics(job.intrinsics))
        height, width = rgb.shape[:2]
        if intrinsics:
            for note in doubts(intrinsics, width, height):
                self._say_once(note)
            return Camera(width, height, intrinsics).resized(*size)
        if not is_panorama(*size) or not same_shape(size, (width, height)):
            raise UserError(
                f"{job.sparse} at {size[0]}×{size[1]}, with colour of {width}×{height}, is not a "
                "2:1 panorama. For a pinhole frame, give --intrinsics FX,FY,CX,CY."
            )
        return Camera(*size)

    def _complete(self, given: _Input) -> tuple[_Input, np.ndarray]:
        camera = given.camera
        try:
            dense = self.model.complete(given.rgb, given.sparse, camera, self.denoise)
        except UserError as error:
            raise UserError(f"{given.job.sparse}: {error}") from None
        if note := self.model.mismatch((camera.width, camera.height), camera.panoramic):
            self._say_once(f"{note} --size changes the size to work at.")
        return given, dense

    def _say_once(self, note: str) -> None:
        if note not in self._said:
            self._said.add(note)
            say(note)

    def _as_stored(self, given: _Input, dense: np.ndarray) -> np.ndarray:
        """`dense` in the input's type and unit, held within what that type can store."""
        kind = given.stored.dtype
        values = np.multiply(dense, given.scale, dtype=np.result_type(kind, np.float32))
        if kind.kind == "f":
            least, most = np.finfo(kind).tiny, np.finfo(kind).max
        else:
            # The largest value reads as a hole, as zero does.
            step = _step(given.stored)
            least, most = step, (np.iinfo(kind).max - 1) // step * step
            values = np.rint(values / step) * step
        if beyond := np.count_nonzero(values > most):
            say(
                f"{given.job.depth}: {beyond} pixels lie beyond what {kind.name} can hold, and "
                f"were set to {most}. To keep them, give --depth-scale and -o NAME.exr."
            )
        stored = values.clip(least, most, out=values).astype(kind)
        if stored.shape == given.stored.shape and not self.denoise:
            np.copyto(stored, given.stored, where=given.sparse > 0)
        return stored

    def _write_page(self, plan: Plan, jobs: list[Job]) -> None:
        from panosynth.report.predictions import Prediction, Scored, write_predictions_page

        def prediction(position: int) -> Prediction:
            given, dense = self._complete(self._read(plan, jobs[position]))
            camera = given.camera
            if camera.panoramic:  # It may be a column off 2:1, which the page does not take.
                camera = camera.resized(2 * camera.height, camera.height)
            size = camera.width, camera.height
            rgb, sparse = resize_colour(given.rgb, size), resize_sparse(given.sparse, size)
            return Prediction(camera, rgb, sparse, None, resize_dense(dense, size))

        assert plan.page is not None
        write_predictions_page(
            plan.page,
            title=f"Completed by {self.model.name}",
            facts={"model": self.model.name, "denoised": "yes" if self.denoise else "no"},
            scores={},
            results=[Scored(job.id, job.id.rpartition("/")[0], "", {}) for job in jobs],
            load=prediction,
        )


def _passing_errors(
    step: Callable[[Given], Made],
) -> Callable[[Given | UserError], Made | UserError]:
    """A step that returns its error, and hands on that of an earlier step."""

    def guarded(given: Given | UserError) -> Made | UserError:
        if isinstance(given, UserError):
            return given
        try:
            return step(given)
        except UserError as error:
            return UserError(str(error))  # Its traceback would keep the pair's images in memory.

    return guarded


def _read_pair(colour: Path, sparse: Path) -> tuple[np.ndarray, np.ndarray]:
    try:
        return read_colour(colour), read_stored_depth(sparse)
    except UserError as error:
        try:
            read_stored_depth(colour), read_colour(sparse)
        except UserError:
            raise error from None
        raise swapped(colour, sparse) from None


def _converts(job: Job) -> bool:
    """Whether -o asks for another format than the input's, which then holds metres."""
    suffixes = {path.suffix.lower().replace("tiff", "tif") for path in (job.sparse, job.depth)}
    return len(suffixes) > 1


def _nominal_scale(stored: np.ndarray) -> float:
    """A divisor that brings whole numbers of an unknown unit to the size of rooms in metres.

    It is a power of two, so that multiplying by it again restores every value.
    """
    probe = _some_measurements(stored)
    return 2.0 ** (int(np.median(probe)).bit_length() - 2) if len(probe) else 1.0


def _step(stored: np.ndarray) -> int:
    """8 for files that leave their three low bits clear, so that the output does too, else 1.

    SUN RGB-D rotates its bits, and its readers take those three for multiples of 8 metres.
    """
    values = np.unique(_some_measurements(stored))
    return 8 if len(values) > 32 and not (values % 8).any() else 1


def _some_measurements(stored: np.ndarray) -> np.ndarray:
    measured = stored[(stored > 0) & (stored < np.iinfo(stored.dtype).max)]
    return measured[:: 1 + len(measured) // 4096]

"""Which files `predict` reads, and which it will write."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from panosynth.cache.layout import PLAN
from panosynth.datasets.entry import DEPTH, INTRINSICS, RGB, SPARSE
from panosynth.datasets.folder import pair_folder, pair_folders
from panosynth.datasets.found import FoundSample
from panosynth.errors import UserError
from panosynth.images import COLOUR_SUFFIXES, DEPTH_SUFFIXES
from panosynth.progress import say

COMPLETED, PREVIEW = "_completed", "_preview.png"
FILE_SUFFIXES = (*DEPTH_SUFFIXES, *COLOUR_SUFFIXES, ".ply", ".html")
"""An -o that ends so is meant as a file, not as a new folder."""


class Wanted(NamedTuple):
    """What to write beside depth."""

    preview: bool = True
    ply: bool = False
    html: bool = False


@dataclass(frozen=True)
class Job:
    id: str
    colour: Path
    sparse: Path
    intrinsics: Path | None
    depth: Path
    preview: Path | None
    ply: Path | None

    @property
    def outputs(self) -> list[Path]:
        return [path for path in (self.depth, self.preview, self.ply) if path]


class Plan(NamedTuple):
    jobs: list[Job]
    page: Path | None


def plan_jobs(colour: Path, sparse: Path | None, output: Path, wanted: Wanted) -> Plan:
    """One pair of files, two folders, or one folder of both. No output will replace an input."""
    samples = _find_samples(colour, sparse)
    one_file = output.suffix.lower() in FILE_SUFFIXES and not output.is_dir()
    if one_file and (len(samples) > 1 or output.suffix.lower() not in DEPTH_SUFFIXES):
        raise UserError(
            f"Cannot write the depth to {output}. Give -o a folder, or for one pair a name that "
            f"ends in {', '.join(DEPTH_SUFFIXES)}. --ply and --html add their files beside it."
        )
    if not one_file and output.is_file():
        raise UserError(f"{output} is a file. Give -o a folder.")
    jobs = []
    for sample in samples:
        files = {role: Path(path) for role, path in sample.files.items()}
        source = files.get(SPARSE) or files[DEPTH]
        stem = output.with_suffix("") if one_file else output / sample.id
        jobs.append(
            Job(
                sample.id,
                files[RGB],
                source,
                files.get(INTRINSICS),
                output if one_file else Path(f"{stem}{COMPLETED}{source.suffix}"),
                Path(f"{stem}{PREVIEW}") if wanted.preview else None,
                Path(f"{stem}_points.ply") if wanted.ply else None,
            )
        )
    page = Path(f"{stem}_view.html") if len(jobs) == 1 else output / "view.html"
    plan = Plan(jobs, page if wanted.html else None)
    _protect_inputs(samples, plan)
    return plan


def _find_samples(colour: Path, sparse: Path | None) -> list[FoundSample]:
    for path in (colour, sparse):
        if path and not path.exists():
            raise UserError(f"{path} does not exist. Check the path.")
    if (colour / PLAN).exists():
        raise UserError(
            f"{colour} is a cache. Give the files that it was made from, or score a model on it "
            "with `panotrain evaluate`."
        )
    if sparse and not (colour.is_dir() or sparse.is_dir()):
        return [FoundSample(sparse.stem, {RGB: str(colour), SPARSE: str(sparse)})]
    if not (colour.is_dir() and (sparse is None or sparse.is_dir())):
        raise UserError(
            "Give a colour file and a depth file, a folder of each, or one folder that holds both."
        )
    if sparse:
        found = pair_folders(colour, sparse, ignores=_is_output)
        if not found.samples and pair_folders(sparse, colour, ignores=_is_output).samples:
            raise swapped(colour, sparse)
    else:
        found = pair_folder(colour, ignores=_is_output)
    if unpaired := found.unpaired:
        say(f"Left out {len(unpaired):,} with no partner, such as {unpaired[0]}.")
    if not found.samples:
        raise UserError(
            f"Found no pair of colour and depth under {colour}. Name them alike, as in "
            "rgb/a.jpg and depth/a.png, or a_rgb.jpg and a_depth.png."
        )
    return sorted(found.samples, key=lambda sample: sample.id)


def swapped(colour: Path, sparse: Path) -> UserError:
    return UserError(f"{colour} holds depth, and {sparse} colour. Give the colour first.")


def _is_output(name: str) -> bool:
    """An earlier run's files may lie among the inputs, and must not change how those pair."""
    return name.endswith(PREVIEW) or Path(name).stem.endswith(COMPLETED)


def _protect_inputs(samples: list[FoundSample], plan: Plan) -> None:
    """Files are compared by identity, so that links and other spellings are caught too."""
    inputs = {_identity(path): path for sample in samples for path in sample.files.values()}
    for path in filter(None, [plan.page, *(path for job in plan.jobs for path in job.outputs)]):
        if (identity := _identity(path)) and identity in inputs:
            raise UserError(
                f"Writing {path} would replace the input {inputs[identity]}. Change -o."
            )


def _identity(path: str | Path) -> tuple[int, int] | None:
    try:
        status = Path(os.path.realpath(path)).stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino

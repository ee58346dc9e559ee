"""Checkpoints: one safetensors file, with the run's position as JSON in its header."""

import json
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from panosynth.errors import UserError
from panosynth.files import replacing

FORMAT_VERSION = 1
_HEADER_KEY = "panotrain_checkpoint"
State = Mapping[str, Mapping[str, Tensor]]


@dataclass
class Position:
    stage: int = 0
    """Among the stages that have epochs."""
    epoch: int = 0
    samples: int = 0
    """Of this epoch, over all ranks. When all are done, validation is still to come."""
    seconds: float = 0
    """Spent on those samples, of which `waited` went on waiting for them."""
    waited: float = 0
    best: dict[str, Any] | None = None
    """The row of `history` whose weights are chosen so far."""
    history: list[dict[str, Any]] = field(default_factory=list)
    """The rows of metrics.jsonl."""

    @property
    def has_trained(self) -> bool:
        return bool(self.history or self.samples)

    def enter(self, stage: int, epoch: int) -> None:
        self.stage, self.epoch, self.samples, self.seconds, self.waited = stage, epoch, 0, 0, 0


class CheckpointWriter:
    """Takes a copy at once, and writes it while training goes on."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._writing: Future[None] | None = None

    def start(self, position: Position, state: State) -> None:
        self.finish()
        header = json.dumps({"format_version": FORMAT_VERSION, "position": asdict(position)})
        tensors = {
            f"{part}/{name}": value.to("cpu", memory_format=torch.contiguous_format, copy=True)
            for part, values in state.items()
            for name, value in values.items()
        }
        thread = ThreadPoolExecutor(1)
        self._writing = thread.submit(self._write, tensors, header)
        thread.shutdown(wait=False)

    def finish(self) -> None:
        writing, self._writing = self._writing, None
        if writing:
            writing.result()

    def _write(self, tensors: dict[str, Tensor], header: str) -> None:
        try:
            with replacing(self.path) as temporary:
                save_file(tensors, temporary, {_HEADER_KEY: header})
        except SafetensorError as error:
            raise UserError(
                f"Cannot write {self.path}: {error}. Free some space, then repeat the command: "
                "it resumes from the checkpoint before."
            ) from None


def read_checkpoint(path: Path) -> tuple[Position, State]:
    state: dict[str, dict[str, Tensor]] = defaultdict(dict)
    try:
        with safe_open(path, framework="pt") as file:
            header = json.loads((file.metadata() or {})[_HEADER_KEY])
            if header["format_version"] > FORMAT_VERSION:
                raise UserError(f"{path} was written by a newer release. Upgrade panosynth.")
            for label in file.keys():  # noqa: SIM118
                part, _, name = label.partition("/")
                state[part][name] = file.get_tensor(label).clone()
        return Position(**header["position"]), state
    except (SafetensorError, KeyError, TypeError, json.JSONDecodeError):
        raise UserError(
            f"{path} is damaged, or is not a checkpoint. Restore it from a copy, "
            "or delete it to start this run again."
        ) from None

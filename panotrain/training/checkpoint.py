"""Checkpoints: one safetensors file, with the run's position as JSON in its header."""

from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor

from ..tensor_files import TensorFormat, snapshot

FORMAT = TensorFormat(
    key="panotrain_checkpoint",
    version=1,
    if_unreadable="is damaged, or is not a checkpoint. Restore it from a copy, "
    "or delete it to start this run again.",
)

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
        tensors = snapshot(
            {f"{part}/{name}": each for part in state for name, each in state[part].items()}
        )
        thread = ThreadPoolExecutor(1)
        document = {"position": asdict(position)}
        self._writing = thread.submit(FORMAT.write, self.path, document, tensors)
        thread.shutdown(wait=False)

    def finish(self) -> None:
        writing, self._writing = self._writing, None
        if writing:
            writing.result()


def read_checkpoint(path: Path) -> tuple[Position, State]:
    state: dict[str, dict[str, Tensor]] = defaultdict(dict)
    with FORMAT.reading(path) as (document, tensors):
        for label, tensor in tensors.items():
            part, _, name = label.partition("/")
            state[part][name] = tensor.clone()
        return Position(**document["position"]), state

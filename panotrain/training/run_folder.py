"""A run's folder: whose it is, what it was started with, and whether it is finished."""

import errno
import fcntl
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from panosynth.errors import UserError, differences
from panosynth.files import TEMPORARY_PREFIX, write_whole

from ..run_files import RECORD_FILE, WEIGHTS_FILE, reading_document, write_document
from .recipe import Recipe, load_recipe

LOG_SUFFIXES = (".log", ".out", ".err", ".txt")
"""A shell or scheduler may open its log in the folder before the run starts."""
LEFTOVERS = (f"{TEMPORARY_PREFIX}*", ".tmp??????")
"""What a kill leaves of our unfinished writes, and of those inside safetensors."""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = path / RECORD_FILE
        self.recipe = path / "recipe.yaml"
        self.metrics = path / "metrics.jsonl"
        self.tensorboard = path / "tensorboard"
        self.checkpoint = path / "checkpoint.safetensors"
        self.pretrained = path / "pretrained.safetensors"
        self.best = path / "best.safetensors"
        self.model = path / WEIGHTS_FILE
        """Appears last, so that an unfinished run never passes for a finished one."""

    def claim(self, recipe: Recipe, facts: Mapping[str, Any], held: ExitStack) -> str:
        """Lock the folder while `held` lasts. Returns `new`, `started` or `finished`."""
        self._refuse_other_contents()
        if not self.model.exists():
            self._lock(held)
        record = {"recipe": recipe.model_dump(mode="json"), **facts}
        saved = self._read_record() if self.record.exists() else {}
        # Until a checkpoint exists there is nothing to lose, so other settings may take over.
        started = self.checkpoint.exists() or "result" in saved
        if started and (changes := differences(_identity(saved), _identity(record))):
            advice = "Repeat its own command to resume it. For this one, give another -o."
            raise UserError("\n".join([f"{self.path} holds a different run:", *changes, advice]))
        if self.model.exists():
            self.checkpoint.unlink(missing_ok=True)
            return "finished"
        if started and not self.checkpoint.exists():
            raise UserError(
                f"The run in {self.path} finished, but its {WEIGHTS_FILE} is gone. "
                "Put it back, or give another -o to train again."
            )
        for pattern in LEFTOVERS:
            for leftover in self.path.glob(pattern):
                leftover.unlink()
        if not started:
            self.best.unlink(missing_ok=True)
            self.pretrained.unlink(missing_ok=True)
        write_document(self.record, record)
        write_whole(self.recipe, recipe.to_yaml())
        return "started" if started else "new"

    def finish(self, result: Mapping[str, Any]) -> None:
        write_document(self.record, self._read_record() | {"result": result})
        self.best.replace(self.model)
        self.checkpoint.unlink()

    def _refuse_other_contents(self) -> None:
        if self.record.is_file():
            self._read_record()
        elif self.path.exists() and not (
            self.path.is_dir()
            and all(
                entry.name.startswith(".") or entry.suffix in LOG_SUFFIXES
                for entry in self.path.iterdir()
            )
        ):
            raise UserError(f"{self.path} exists and is not a run. Give -o a new or empty folder.")

    def _lock(self, held: ExitStack) -> None:
        """The system drops the lock with the process, so a kill leaves nothing stale."""
        self.path.mkdir(parents=True, exist_ok=True)
        file = held.enter_context((self.path / ".lock").open("a"))
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"Another run is training in {self.path}. Wait for it, or give another -o."
            ) from None
        except OSError as error:
            # Some cluster file systems have no locks. Every file is still written whole.
            if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
                raise

    def _read_record(self) -> dict[str, Any]:
        with reading_document(self.record, "Give -o a new or empty folder.") as record:
            _identity(record)
        return record


def _identity(record: Mapping[str, Any]) -> dict[str, Any]:
    """What may not change on resuming. Caches may move, and `runtime` is free."""
    # Loading it again gives settings that later releases add their defaults.
    recipe = load_recipe(overrides=dict(record["recipe"]))
    keys = ("fingerprint", "dataset", "size", "max_depth", "finetune", "samples")
    caches = {
        f"cache {number}": {key: cache[key] for key in keys}
        for number, cache in enumerate(record["caches"], start=1)
    }
    settings = recipe.model_dump(mode="json", exclude={"runtime"})
    return settings | caches | {key: record[key] for key in ("init", "architecture")}

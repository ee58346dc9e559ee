"""When a run saves itself and stops, and where it takes up again."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from panosynth.errors import UserError

from ..distributed import World
from .checkpoint import CheckpointWriter, Position, State, read_checkpoint
from .interruption import Interrupted, Listener
from .learner import Course, Learner


class Bookmark:
    """A run's position, which every rank keeps and the first one saves."""

    def __init__(
        self, path: Path, courses: Sequence[Course], world: World, listener: Listener, resumes: bool
    ) -> None:
        self.courses, self.world, self.listener = courses, world, listener
        self.position = Position()
        self._state: State | None = None
        if resumes:
            if not path.exists():
                raise UserError(
                    f"Rank {world.rank} cannot see {path}. "
                    "Keep the run on a file system that all nodes share."
                )
            self.position, self._state = read_checkpoint(path)
            world.say(f"Resuming {self._where()}.")
        self.writer = CheckpointWriter(path)
        self._saved_at = time.monotonic()

    def restore(self, learner: Learner) -> None:
        """Only the first learner of a resumed run has anything to take up."""
        if self._state:
            learner.restore(self._state)
            self._state = None

    def save(self, learner: Learner) -> None:
        if self.world.first:
            self.writer.start(self.position, learner.state())
        self._saved_at = time.monotonic()

    def save_if_asked(self, learner: Learner) -> None:
        """Ranks agree here, between steps, so that none is left waiting for another."""
        interval = 60 * learner.recipe.runtime.checkpoint_minutes
        overdue = time.monotonic() - self._saved_at >= interval
        stop, save = self.world.any(self.listener.heard, overdue)
        if stop:
            self.stop(learner)
        if save:
            self.save(learner)

    def stop(self, learner: Learner) -> NoReturn:
        self.save(learner)
        # Launchers kill every rank once one exits, so all wait for the file.
        self.world.on_first(self.writer.finish)
        raise Interrupted(f"Stopped and saved {self._where()}.")

    def _where(self) -> str:
        position = self.position
        course = self.courses[position.stage]
        if position.epoch == course.settings.epochs:
            return f"at the end of {course.title}"
        return f"in epoch {position.epoch + 1} of {course.title}, after {position.samples} samples"

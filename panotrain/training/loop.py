"""The one loop that runs both stages."""

import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from panosynth.errors import UserError
from panosynth.progress import Advance, progress, say

from ..weights import save_weights
from .checkpoint import CheckpointWriter, Position, State, read_checkpoint
from .gradients import Gradients
from .interruption import Interrupted, Listener
from .journal import Journal
from .learner import Course, Learner
from .run_folder import RunFolder
from .validation import Scores, is_better, score_text, validate


class Loop:
    """Every rank runs it; the first does the writing."""

    def __init__(
        self,
        courses: Sequence[Course],
        gradients: Gradients,
        folder: RunFolder,
        provenance: Mapping[str, Any],
        listener: Listener,
        resumes: bool,
    ) -> None:
        self.courses, self.gradients, self.folder = courses, gradients, folder
        self.provenance, self.listener = provenance, listener
        self.world, self.recipe = gradients.world, courses[0].stream.recipe
        self.position = Position()
        self.saved_state: State | None = None
        if resumes:
            self.position, self.saved_state = self._restore()
        self.checkpoints = CheckpointWriter(folder.checkpoint)
        self.saved_at = time.monotonic()
        history = self.position.history
        self.journal = Journal(folder, self.recipe, history) if self.world.first else None

    def run(self, defend_initial: bool) -> None:
        """With `defend_initial`, fine-tuning must beat the weights that the run starts from."""
        position = self.position
        for course in self.courses[position.stage :]:
            learner = Learner(course, self.gradients)
            if self.saved_state:
                learner.restore(self.saved_state)
                self.saved_state = None
            if defend_initial and course.name == "finetune" and not position.has_trained:
                self._score_initial(learner)
            total = course.settings.epochs * course.samples
            done = position.epoch * course.samples + position.samples
            with progress(course.title, total, done, quiet=not self.world.first) as advance:
                while position.epoch < course.settings.epochs:
                    self._train_epoch(learner, advance)
                    self._end_epoch(learner)
                    self._save(learner)
            learner.average.adopt()
            self.world.on_first(partial(self._hand_on, learner))
            position.enter(position.stage + 1, 0)

    def close(self) -> None:
        if self.journal:
            self.journal.close()
        self.checkpoints.finish()

    def _score_initial(self, learner: Learner) -> None:
        if learner.course.stream.pool.val:
            scores = validate(learner, self.listener) or self._stop(learner)
            row = {"stage": learner.course.name, "epoch": 0, **scores.figures}
            self._keep_if_best(learner, row)
            self.world.say(f"Initial weights: {score_text(row, self.recipe.validation.metric)}")

    def _train_epoch(self, learner: Learner, advance: Advance) -> None:
        position, course = self.position, learner.course
        learner.begin_epoch(position.epoch)
        self._save_if_asked(learner)
        asked = time.monotonic()
        with closing(course.stream.training(position.epoch, position.samples)) as shares:
            for share in shares:
                position.waited += time.monotonic() - asked
                learner.step(share, position.epoch, position.samples)
                position.samples += share.samples
                advance(share.samples, f"loss {learner.recent_loss():.4g}")
                position.seconds += time.monotonic() - asked
                self._save_if_asked(learner)
                asked = time.monotonic()

    def _end_epoch(self, learner: Learner) -> None:
        position, course = self.position, learner.course
        row = {"stage": course.name, "epoch": position.epoch + 1}
        row |= learner.epoch_figures(position.epoch)
        row["samples_per_second"] = course.samples / position.seconds
        row["data_wait"] = position.waited / position.seconds
        scores = self._validate(learner)
        row |= scores.figures
        if course.name == "finetune":
            self._keep_if_best(learner, row)
        if self.journal:
            self.journal.record(course, row, scores.shown)
        position.history.append(row)
        position.enter(position.stage, position.epoch + 1)
        learner.tally.zero_()

    def _keep_if_best(self, learner: Learner, row: dict[str, Any]) -> None:
        if is_better(row, self.position.best, self.recipe.validation.metric):
            self.position.best = row
            if self.world.first:
                with learner.average.adopted():
                    self._save_weights(self.folder.best, row)

    def _validate(self, learner: Learner) -> Scores:
        course, done = learner.course, self.position.epoch + 1
        due = done % self.recipe.validation.every == 0 or done == course.settings.epochs
        if not (due and course.stream.pool.val):
            return Scores({}, None)
        with learner.average.adopted():
            scores = validate(learner, self.listener)
        return scores or self._stop(learner)

    def _hand_on(self, learner: Learner) -> None:
        """Write a stage's last weights where they are wanted; after the last stage, finish."""
        last, best = self.position.history[-1], self.position.best
        if learner.course.name == "pretrain":
            self._save_weights(self.folder.pretrained, last)
        if learner.course is self.courses[-1]:
            if best and not self.folder.best.exists():
                say(f"{self.folder.best} was removed, so the last weights are kept instead.")
                best = None
            if best is None:
                self._save_weights(self.folder.best, last)
            elif best["epoch"]:
                say(f"Keeping the weights of epoch {best['epoch']}, the best on validation.")
            else:
                say("No epoch beat the initial weights on validation, so they are kept.")
            self.checkpoints.finish()
            self.folder.finish(best or last)

    def _save_weights(self, path: Path, row: Mapping[str, Any]) -> None:
        origin = {**self.provenance, "stage": row["stage"], "epoch": row["epoch"]}
        save_weights(path, self.gradients.network, origin)

    def _save_if_asked(self, learner: Learner) -> None:
        """Ranks agree here, between steps, so that none is left waiting for another."""
        overdue = time.monotonic() - self.saved_at >= 60 * self.recipe.runtime.checkpoint_minutes
        stop, save = self.world.any(self.listener.heard, overdue)
        if stop:
            self._stop(learner)
        if save:
            self._save(learner)

    def _save(self, learner: Learner) -> None:
        if self.world.first:
            self.checkpoints.start(self.position, learner.state())
        self.saved_at = time.monotonic()

    def _stop(self, learner: Learner) -> NoReturn:
        self._save(learner)
        # Launchers kill every rank once one exits, so all wait for the file.
        self.world.on_first(self.checkpoints.finish)
        raise Interrupted(f"Stopped and saved {self._where(self.position)}.")

    def _restore(self) -> tuple[Position, State]:
        if not self.folder.checkpoint.exists():
            raise UserError(
                f"Rank {self.world.rank} cannot see {self.folder.checkpoint}. "
                "Keep the run on a file system that all nodes share."
            )
        position, state = read_checkpoint(self.folder.checkpoint)
        self.world.say(f"Resuming {self._where(position)}.")
        return position, state

    def _where(self, position: Position) -> str:
        course = self.courses[position.stage]
        if position.epoch == course.settings.epochs:
            return f"at the end of {course.title}"
        return f"in epoch {position.epoch + 1} of {course.title}, after {position.samples} samples"

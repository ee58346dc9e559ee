"""The one loop that runs both stages."""

import time
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from typing import Any

from panosynth.progress import Advance, progress

from .choosing import Chooser
from .gradients import Gradients
from .journal import Journal
from .learner import Learner
from .resuming import Bookmark
from .run_folder import RunFolder
from .validation import Scores, score_text, validate


class Loop:
    """Every rank runs it; the first does the writing."""

    def __init__(
        self,
        bookmark: Bookmark,
        gradients: Gradients,
        folder: RunFolder,
        provenance: Mapping[str, Any],
    ) -> None:
        self.bookmark, self.gradients, self.folder = bookmark, gradients, folder
        self.courses, self.position, self.world = (
            bookmark.courses,
            bookmark.position,
            bookmark.world,
        )
        self.recipe = self.courses[0].stream.recipe
        self.chooser = Chooser(folder, provenance, self.position)
        history = self.position.history
        self.journal = Journal(folder, self.recipe, history) if self.world.first else None

    def run(self, defend_initial: bool) -> None:
        """With `defend_initial`, fine-tuning must beat the weights that the run starts from."""
        position = self.position
        for course in self.courses[position.stage :]:
            learner = Learner(course, self.gradients)
            self.bookmark.restore(learner)
            if defend_initial and course.name == "finetune" and not position.has_trained:
                self._score_initial(learner)
            total = course.settings.epochs * course.samples
            done = position.epoch * course.samples + position.samples
            with progress(course.title, total, done, quiet=not self.world.first) as advance:
                while position.epoch < course.settings.epochs:
                    self._train_epoch(learner, advance)
                    self._end_epoch(learner)
                    self.bookmark.save(learner)
            learner.average.adopt()
            self.world.on_first(partial(self._end_stage, learner))
            position.enter(position.stage + 1, 0)

    def _train_epoch(self, learner: Learner, advance: Advance) -> None:
        position, stream = self.position, learner.course.stream
        learner.begin_epoch(position.epoch)
        self.bookmark.save_if_asked(learner)
        asked = time.monotonic()
        with closing(stream.training(position.epoch, position.samples)) as shares:
            for share in shares:
                position.waited += time.monotonic() - asked
                learner.step(share, position.epoch, position.samples)
                position.samples += share.samples
                advance(share.samples, f"loss {learner.recent_loss():.4g}")
                position.seconds += time.monotonic() - asked
                self.bookmark.save_if_asked(learner)
                asked = time.monotonic()

    def _end_epoch(self, learner: Learner) -> None:
        position, course = self.position, learner.course
        row: dict[str, Any] = {"stage": course.name, "epoch": position.epoch + 1}
        row |= learner.epoch_figures(position.epoch)
        row["samples_per_second"] = course.samples / position.seconds
        row["data_wait"] = position.waited / position.seconds
        scores = Scores({}, None)
        is_last = row["epoch"] == course.settings.epochs
        if course.stream.pool.val and (is_last or row["epoch"] % self.recipe.validation.every == 0):
            with learner.average.adopted():
                found = validate(learner, self.bookmark.listener)
            scores = found or self.bookmark.stop(learner)
        row |= scores.figures
        if course.name == "finetune":
            self.chooser.offer(learner, row)
        if self.journal:
            self.journal.record(course, row, scores.shown)
        position.history.append(row)
        position.enter(position.stage, position.epoch + 1)
        learner.tally.zero_()

    def _score_initial(self, learner: Learner) -> None:
        if learner.course.stream.pool.val:
            scores = validate(learner, self.bookmark.listener) or self.bookmark.stop(learner)
            row = {"stage": learner.course.name, "epoch": 0, **scores.figures}
            self.chooser.offer(learner, row)
            self.world.say(f"Initial weights: {score_text(row, self.recipe.validation.metric)}")

    def _end_stage(self, learner: Learner) -> None:
        if learner.course.name == "pretrain":
            self.chooser.keep_pretrained(learner)
        if learner.course is self.courses[-1]:
            result = self.chooser.settle(learner)
            self.bookmark.writer.finish()
            self.folder.finish(result)

    def close(self) -> None:
        if self.journal:
            self.journal.close()
        self.bookmark.writer.finish()

"""One stage's steps, and all the tensors that a checkpoint needs of it."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from panosynth.errors import UserError
from panosynth.seeding import derive_seed

from .gradients import Gradients
from .optimiser import Average, Updater, changing_buffers
from .recipe import Stage
from .schedules import learning_rate
from .stream import Share, Stream

TITLES = {"pretrain": "pre-training", "finetune": "fine-tuning"}


class Course(NamedTuple):
    """A stage of the recipe, with its data."""

    stream: Stream
    micro_batch: int

    @property
    def name(self) -> str:
        return self.stream.examples.stage

    @property
    def settings(self) -> Stage:
        return self.stream.settings

    @property
    def title(self) -> str:
        return TITLES[self.name]

    @property
    def samples(self) -> int:
        return len(self.stream.pool.train)

    @property
    def pass_size(self) -> int:
        """The most samples that one rank holds at a time."""
        share = math.ceil(self.stream.recipe.batch_size / self.stream.world.size)
        return min(self.micro_batch, share)


class Learner:
    def __init__(self, course: Course, gradients: Gradients) -> None:
        self.course, self.gradients, self.recipe = course, gradients, course.stream.recipe
        self.network, self.world, self.device = gradients.network, gradients.world, gradients.device
        self.steps_per_epoch = course.stream.steps_per_epoch
        self.updater = Updater(self.network, self.recipe.optimiser)
        self.average = Average(self.network, course.settings.average)
        self.factors: dict[str, float] = {}
        self.tally = torch.zeros(4, dtype=torch.float64, device=self.device)
        """Of this epoch: summed loss, its pixels, updates, and non-finite steps."""
        self._glimpse = torch.zeros(4, dtype=torch.float64, pin_memory=self.tally.is_cuda)

    def begin_epoch(self, epoch: int) -> None:
        self.factors = self.network.train().begin_epoch(epoch, self.course.settings.epochs)
        self.updater.statistics.mark()

    def step(self, share: Share, epoch: int, samples_done: int) -> None:
        step = epoch * self.steps_per_epoch + samples_done // self.recipe.batch_size
        self._seed(derive_seed(self.recipe.seed, self.course.name, step, self.world.rank))
        loss, pixels = self.gradients.accumulate(share, self.course.micro_batch)
        loss, supervised = self.world.sum(loss), pixels > 0
        rate = learning_rate(self.course.settings, step, self.steps_per_epoch)
        updated = self.updater.step(supervised & loss.isfinite(), rate, self.factors)
        self.average.update(step)
        figures = (loss.where(updated, 0), pixels * updated, updated, supervised & ~updated)
        self.tally += torch.stack([figure.double() for figure in figures])
        self._glimpse.copy_(self.tally, non_blocking=True)

    def recent_loss(self) -> float:
        """The epoch's mean so far. It may lag behind a GPU, which is not waited for."""
        loss, pixels = self._glimpse[:2].tolist()
        return loss / max(pixels, 1)

    def epoch_figures(self, epoch: int) -> dict[str, float]:
        """Also gives all ranks the first one's statistics, which differ on the CPU."""
        self.world.copy_from_first([*changing_buffers(self.network), *self.average.state.values()])
        loss, pixels, updates, failures = self.tally.tolist()
        where = f"epoch {epoch + 1} of {self.course.title}"
        if not updates and failures:
            raise UserError(
                f"Every loss or gradient in {where} was infinite or NaN. Start a new run with a "
                f"lower {self.course.name}.learning_rate, or with runtime.precision=float32."
            )
        if not updates:
            raise UserError(
                f"Not one pixel was supervised in {where}. With `panosynth inspect`, check that "
                "the caches hold sparse and dense depth, in metres and within their cap."
            )
        last_step = (epoch + 1) * self.steps_per_epoch - 1
        return {
            "loss": loss / pixels,
            "learning_rate": learning_rate(self.course.settings, last_step, self.steps_per_epoch),
            "non_finite_steps": int(failures),
        }

    def state(self) -> dict[str, dict[str, Tensor]]:
        return {
            "network": self.network.state_dict(),
            "optimiser": self.updater.state(),
            "average": self.average.state,
            "epoch": {"tally": self.tally},
        }

    def restore(self, state: Mapping[str, Mapping[str, Tensor]]) -> None:
        self.network.load_state_dict(state["network"])
        self.updater.restore(state["optimiser"])
        self.average.restore(state["average"])
        self.tally.copy_(state["epoch"]["tally"])

    def _seed(self, seed: int) -> None:
        """For dropout and stochastic depth, so that no generator's state need be saved."""
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.default_generators[self.device.index].manual_seed(seed)

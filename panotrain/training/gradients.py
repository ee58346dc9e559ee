"""The gradient of a global batch, however it is cut into ranks and passes."""

import math
import weakref
from contextlib import nullcontext
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from panosynth.errors import UserError
from panosynth.progress import say

from ..devices import autocast, usable_memory
from ..distributed import World
from ..networks.base import Network
from .objectives import Problem
from .recipe import Runtime
from .stream import Share

STEPS_THAT_REPAY_COMPILING = 2000
COPIES_OF_WEIGHTS = 6
"""Gradients, their buckets, two moments, the average, and room for the update."""
PEAK_OVER_SAVED = 1.3
"""The backward pass needs working room beside the activations that were saved for it."""


class Gradients:
    def __init__(
        self, network: Network, runtime: Runtime, steps: int, world: World, device: torch.device
    ) -> None:
        self.network, self.runtime, self.world, self.device = network, runtime, world, device
        if device.type == "cuda" and world.size > 1:
            nn.SyncBatchNorm.convert_sync_batchnorm(network)
        self.loss: nn.Module = _Loss(network, _compiles(network, runtime, steps, device), device)
        if world.size > 1:
            # The search allows phases that freeze or skip a part. It also keeps DDP from
            # regrouping its buckets after the first step, which would change how sums round.
            self.loss = DistributedDataParallel(self.loss, find_unused_parameters=True)

    def accumulate(self, share: Share, micro_batch: int) -> tuple[Tensor, Tensor]:
        """Leave on each parameter the gradient of the mean loss of all ranks' supervised pixels.

        Returns this rank's summed loss, and the count of those pixels.
        """
        problem = share.problem
        pixels = self.world.sum(torch.count_nonzero(problem.target))
        # DDP averages over the ranks, where a sum is wanted.
        scale = self.world.size / pixels.clamp(min=1)
        passes = self.passes(share.samples, micro_batch)
        cuts = [len(problem.rgb) * cut // passes for cut in range(passes + 1)]
        total = torch.zeros((), device=self.device)
        self.network.zero_grad()
        for done, (start, stop) in enumerate(pairwise(cuts), start=1):
            piece = problem.rows(start, stop) if stop > start else problem.unsupervised()
            waits = done < passes and isinstance(self.loss, DistributedDataParallel)
            with self.loss.no_sync() if waits else nullcontext():  # type: ignore[operator]
                with autocast(self.device, self.runtime.precision):
                    loss = self.loss(piece)
                (loss * scale).backward()
            total += loss.detach()
        return total, pixels

    def passes(self, samples: int, micro_batch: int) -> int:
        """The same on every rank, because each pass may exchange batch statistics."""
        return math.ceil(math.ceil(samples / self.world.size) / micro_batch)

    def samples_that_fit(self, specimen: Problem, samples: int) -> int:
        """How many samples one pass can hold on every rank, judging by a batch of `samples`."""
        weights = sum(parameter.nbytes for parameter in self.network.parameters())
        room = usable_memory(self.device, self.world.ranks_on_node) - COPIES_OF_WEIGHTS * weights
        each = PEAK_OVER_SAVED * self._saved_bytes(specimen) / samples
        return max(1, min(self.world.gather(int(room / max(each, 1)))))

    def _saved_bytes(self, problem: Problem) -> int:
        """What a forward pass saves for the backward pass: counted, but not held."""
        seen = weakref.WeakSet(weight.untyped_storage() for weight in self.network.parameters())
        sizes = []

        def count(tensor: Tensor) -> None:
            storage = tensor.untyped_storage()
            if storage not in seen:
                seen.add(storage)
                sizes.append(storage.nbytes())

        before = [buffer.clone() for buffer in self.network.buffers()]
        with (
            torch.autograd.graph.saved_tensors_hooks(count, lambda nothing: nothing),
            autocast(self.device, self.runtime.precision),
        ):
            self.network.train().training_step(*problem)
        for buffer, value in zip(self.network.buffers(), before, strict=True):
            buffer.copy_(value)
        return sum(sizes)


def _compiles(network: Network, runtime: Runtime, steps: int, device: torch.device) -> bool:
    wanted = runtime.compile
    if wanted == "auto":
        # Each synchronised norm breaks the graph, into more pieces than torch will compile.
        whole = not any(isinstance(module, nn.SyncBatchNorm) for module in network.modules())
        wanted = whole and device.type == "cuda" and steps >= STEPS_THAT_REPAY_COMPILING
    if not wanted:
        return False
    try:
        # Only a trial finds all that may be missing: compiler, Python's headers, Triton, driver.
        torch.compile(lambda ones: ones + 1)(torch.ones(2, device=device))
    except RuntimeError as error:
        problem = f"torch.compile does not work here ({str(error).strip().splitlines()[0]})."
        if runtime.compile != "auto":
            raise UserError(
                f"{problem} It needs a C++ compiler, Python's headers and, on a GPU, Triton. "
                "Install what is missing, or set runtime.compile=false."
            ) from None
        say(f"{problem} Training goes on without it, more slowly.")
        return False
    return True


class _Loss(nn.Module):
    """`training_step` as a forward pass, which is all that DDP watches."""

    def __init__(self, network: Network, compiled: bool, device: torch.device) -> None:
        super().__init__()
        self.network = network
        self.step = network.training_step
        if compiled:
            self.step = torch.compile(self.step, dynamic=False)
        # DDP prints a warning if its search finds nothing. On a GPU, a find costs a wait.
        self.unused = nn.Parameter(torch.zeros(1, device=device), device.type == "cpu")

    def forward(self, problem: Problem) -> Tensor:
        return self.step(*problem)[0]

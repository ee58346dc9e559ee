"""PENet (Hu et al., 2021): ENet, then a dilated and a plain pass of spatial propagation."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .backbone import Frames
from .base import NetworkSpec
from .blocks import Conv, Normed
from .enet import Branches, ENet
from .layout import as_planes
from .propagation import spread
from .resample import halve_sparse

KERNELS = (3, 5, 7)
STEPS = 6


class PropagationPass(nn.Module):
    """Propagates at full scale. If `dilated`, the features and weights are at half scale."""

    def __init__(self, inputs: int, dilated: bool) -> None:
        super().__init__()
        self.dilated = dilated
        # The five heads as one convolution: affinities for each kernel, their mix, and the gate.
        self.splits = [*(kernel**2 - 1 for kernel in KERNELS), len(KERNELS), 1]
        self.heads = Normed(Conv(inputs, sum(self.splits)), None)

    def forward(self, start: Tensor, features: Tensor, sparse: Tensor, wraps: bool) -> Tensor:
        heads = as_planes(self.heads(features, wraps), start.dtype)
        *affinities, mix, gate = heads.split(self.splits, dim=1)
        if self.dilated:
            # The four pixels of a cell never meet, and share its weights: they become channels.
            start, sparse = F.pixel_unshuffle(start, 2).contiguous(), halve_sparse(sparse)
        gate = gate.sigmoid() * (sparse > 0)
        free, results = 1 - gate, []
        for sent in affinities:
            # Dividing the depth, not its dozens of affinities, by their absolute sum.
            share = 1 / (sent.abs().sum(dim=1, keepdim=True) + 1e-6)
            own = 1 - share * sent.sum(dim=1, keepdim=True)
            anchor = gate * sparse + free * own * start
            received = spread(share * start, share * anchor, share * free, sent, STEPS, wraps)
            results.append(anchor + free * received)
        depth = (mix.softmax(dim=1)[:, :, None] * torch.stack(results, dim=1)).sum(dim=1)
        return F.pixel_shuffle(depth, 2) if self.dilated else depth


class PENet(ENet):
    description = "ENet, refined by two passes of spatial propagation; trains in three phases"
    propagates: Tensor

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        self.passes = nn.ModuleList(
            PropagationPass(2 * self.widths[level], dilated=level == 1) for level in (1, 0)
        )
        # Saved with the weights: those of the first phase have no trained propagation to apply.
        self.register_buffer("propagates", torch.tensor(True))
        self.trains_enet = self.trains_passes = True

    def branches(self, frames: Frames) -> Branches:
        with nullcontext() if self.trains_enet else torch.no_grad():
            return super().branches(frames)

    def finish(self, branches: Branches, frames: Frames) -> Tensor:
        depth = branches.blend
        if self.training and not self.trains_passes:
            return depth
        for level, propagate in zip((1, 0), self.passes, strict=True):
            features = torch.cat([branches.colour_sums[level], branches.depth_ups[level]], dim=1)
            depth = propagate(depth, features, frames.sparse, frames.wraps)
        # Not a branch, which would wait for the device to read the flag.
        return torch.where(self.propagates, depth, branches.blend)

    def begin_epoch(self, epoch: int, epochs: int) -> dict[str, float]:
        """ENet for half of the epochs, the propagation alone for a tenth, then everything.

        A stage too short for three phases trains everything at the full rate.
        """
        super().begin_epoch(epoch, epochs)
        frozen_from = epochs // 2
        joint_from = frozen_from + max(1, epochs // 10)
        phased = joint_from < epochs
        self.trains_passes = not phased or epoch >= frozen_from
        self.trains_enet = not (phased and frozen_from <= epoch < joint_from)
        self.propagates.fill_(self.trains_passes)
        if not phased:
            return {}
        if epoch < frozen_from:
            return {"passes": 0.0}
        self.branch_weight = 0.0
        if epoch >= joint_from:
            return {"colour": 0.1, "depth": 0.1}
        self.colour.eval()
        self.depth.eval()
        return {"colour": 0.0, "depth": 0.0}

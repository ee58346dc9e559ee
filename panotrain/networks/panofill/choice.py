"""What PanoFill's U-Net is shown of the fill, and how its answers become depth."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from ..precision import as_features
from ..seam import wrap_columns
from .fill import Fill
from .frames import Frames

CLUES = 32
"""The channels that `clues` returns."""
ANSWERS = {
    "votes for the neighbours' surfaces": 4,
    "vote for the first fill": 1,
    "votes for the distant fills": 2,
    "continuations": 4,
    "wall on the left": 1,
    "wall above": 1,
    "residual": 1,
    "pulls": 4,
}
"""The channels that `choose` reads, in order."""
_SPREAD_STEPS = (3, 1)
"""How far, in pixels, each propagation step reaches."""


def clues(frames: Frames, first: Fill) -> Tensor:
    """B×CLUES×H×W, all free of depth's unit, and shifted and scaled to lie around ±1."""
    rgb, sparse, tilts, _ = frames
    # In logarithms, a step in colour looks alike in light and in shadow.
    colour = (rgb + 0.1).log_()
    left, above, _, _ = _beside(colour, 1, first.wraps)
    edges = [(side - colour).abs_().sum(1, keepdim=True) for side in (left, above)]
    unlike = torch.zeros_like(first.levels)
    for channel in colour.split(1, dim=1):
        unlike += first.neighbours.read(channel).sub_(channel).abs_()
    planes = [
        torch.ones_like(sparse),
        sparse.sign(),
        tilts.expand_as(sparse),
        colour.add_(0.7),
        *map(_contrast, [*edges, unlike]),
        _magnified(first.levels),
        _magnified(first.slopes),
        _magnified(_bends(first)),
        first.distant * 2,
        (first.weights - 0.25).mul_(2),
        first.gaps.log1p().mul_(0.5).sub_(1),
    ]
    return torch.cat([as_features(plane) for plane in planes], dim=1)


def choose(answers: Tensor, first: Fill) -> Tensor:
    """Blend the guesses, correct the blend, and let pixels pull on each other."""
    *votes, continuations, left, above, residual, pulls = answers.split([*ANSWERS.values()], dim=1)
    of_neighbours, _, of_distant = _shares(votes, (left, above), first)
    surfaces = torch.addcmul(first.levels, continuations.sigmoid(), first.slopes, value=1.25)
    change = (of_neighbours * surfaces).sum(1, keepdim=True)
    change += (of_distant * first.distant).sum(1, keepdim=True)
    # Millimetres near zero, and up to a factor of 1.7.
    change.add_(residual.clamp(-4, 4).sinh(), alpha=0.02)
    return _spread(first.depth * change.exp_(), pulls, first.wraps)


def _shares(votes: Sequence[Tensor], walls: Sequence[Tensor], first: Fill) -> Sequence[Tensor]:
    """Each guess's part in the blend. Without votes, it is close to plain interpolation."""
    for_neighbours, for_fill, for_distant = votes
    # The network need only mark where surfaces end: a neighbour behind such a wall loses its vote.
    costs = first.neighbours.path_costs(*(F.softplus((wall - 1).mul_(3)) for wall in walls))
    odds = [
        (first.weights + 0.03).log_().add_(for_neighbours, alpha=2).sub_(costs),
        for_fill - (costs * first.weights).sum(1, keepdim=True),
        torch.add(for_distant, first.emptiness - 1, alpha=4),
    ]
    return torch.cat(odds, dim=1).softmax(1).split([part.shape[1] for part in odds], dim=1)


def _spread(depth: Tensor, pulls: Tensor, wraps: bool) -> Tensor:
    """Each step is a weighted mean of a pixel and four others, so depth stays positive."""
    pulls = (2 * pulls).sub_(3).clamp(-20, 20).exp_()
    total = 1 + pulls.sum(1, keepdim=True)
    towards = pulls.split(1, dim=1)
    for step in _SPREAD_STEPS:
        for pull, other in zip(towards, _beside(depth, step, wraps), strict=True):
            depth = torch.addcmul(depth, pull, other)
        depth = depth / total
    return depth


def _beside(image: Tensor, step: int, wraps: bool) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """What lies `step` pixels to the left, above, to the right and below."""
    wide = wrap_columns(image, step) if wraps else F.pad(image, (step, step, 0, 0), "replicate")
    tall = F.pad(image, (0, 0, step, step), "replicate")
    both = 2 * step
    return wide[..., :-both], tall[..., :-both, :], wide[..., both:], tall[..., both:, :]


def _bends(first: Fill) -> Tensor:
    """The fill's curvature across and down: all that shows of noise and edges in dense input."""
    left, above, right, below = _beside(first.depth, 1, first.wraps)
    return torch.cat([left + right, above + below], dim=1).div_(2 * first.depth).log_()


def _contrast(differences: Tensor) -> Tensor:
    return differences.add_(0.01).sqrt_().mul_(2).sub_(1)


def _magnified(ratios: Tensor) -> Tensor:
    """Like a signed square root, so that a millimetre's bend and a metre's jump both show."""
    return ratios.abs().add_(0.01).rsqrt_().mul_(ratios).mul_(3)

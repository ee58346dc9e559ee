"""Tiling textures. Each texel holds the weights of a material's second and third colour."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from ..jit import kernel
from ..seeding import generator

SIDE = 128
LEVELS = 8
VARIANTS = 3

Weights = tuple[np.ndarray, np.ndarray]
_Y, _X = (np.indices((SIDE, SIDE)) + 0.5) / SIDE


def _noise(random: np.random.Generator, slope: float, stretch: float = 1.0) -> np.ndarray:
    """Unit-variance noise whose spectrum falls with this slope, drawn out along x."""
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE) * stretch)
    frequency[0, 0] = np.inf
    phase = np.exp(2j * np.pi * random.random(frequency.shape))
    noise = np.fft.irfft2(phase * frequency**-slope)
    return noise / noise.std()


def _clouds(random: np.random.Generator) -> Weights:
    return 0.4 + 0.17 * _noise(random, 1.8), 0.1 + 0.08 * _noise(random, 0.6)


def _grime(random: np.random.Generator) -> Weights:
    return 0.5 + 0.18 * _noise(random, 1.1), np.zeros((SIDE, SIDE))


def _grain(random: np.random.Generator) -> Weights:
    return 0.4 + 0.25 * _noise(random, 1.2, 9), 0.1 * _noise(random, 1, 5)


def _courses(random: np.random.Generator, rows: int, columns: int, stagger: float) -> Weights:
    row = (_Y * rows).astype(int)
    along = (_X + stagger * random.random(rows)[row]) % 1 * columns
    joint = (_Y * rows % 1 < rows / SIDE) | (along % 1 < columns / SIDE)
    tone = random.random((rows, columns))[row, along.astype(int)]
    return 0.7 * tone + 0.12 * _noise(random, 1.2, rows / columns), joint


def _planks(random: np.random.Generator) -> Weights:
    return _courses(random, 16, int(random.choice([1, 2, 6])), 1)


def _tiles(random: np.random.Generator) -> Weights:
    return _courses(random, 4, int(random.choice([2, 4, 4])), 0)


def _checks(random: np.random.Generator) -> Weights:
    across, down = np.sin(8 * np.pi * np.stack([_X, _Y])) > random.choice([0, 0.5])
    return across ^ down, across & down


def _stripes(random: np.random.Generator) -> Weights:
    band = random.integers(0, 3, 16)[(_X * 32).astype(int) % 16]
    return band == 1, band == 2


def _motifs(random: np.random.Generator) -> Weights:
    quarter = _noise(random, 1.8)[::4, ::4][:16, :16]
    motif = np.tile(np.pad(quarter - quarter.mean(), (0, 16), "symmetric"), (4, 4))
    return motif > 0.4, motif < -0.6


def _blotches(random: np.random.Generator) -> Weights:
    return 0.2 + 4 * _noise(random, 1.7), 4 * _noise(random, 1.4) - 3


def _collage(random: np.random.Generator) -> Weights:
    """Shapes of all sizes that cover one another: edges like those of objects, but flat."""
    weights = np.zeros((SIDE, SIDE, 2))
    for radius in np.geomspace(32, 2, 70).astype(int):
        tall = max(1, int(radius * random.uniform(0.2, 1.4)))
        y, x = np.ogrid[-tall : tall + 1, -radius : radius + 1]
        power = random.choice([1, 2, 30, 30])
        rows, columns = np.nonzero(np.abs(y / tall) ** power + np.abs(x / radius) ** power <= 1)
        top, left = random.integers(0, SIDE, 2)
        weights[(rows + top) % SIDE, (columns + left) % SIDE] = random.dirichlet([0.4] * 3)[:2]
    return weights[..., 0], weights[..., 1]


_PAINTERS: dict[str, Callable[[np.random.Generator], Weights]] = {
    "clouds": _clouds,
    "grain": _grain,
    "planks": _planks,
    "tiles": _tiles,
    "checks": _checks,
    "stripes": _stripes,
    "motifs": _motifs,
    "blotches": _blotches,
    "collage": _collage,
    "grime": _grime,
}
FIRST_VARIANT = {name: index * VARIANTS for index, name in enumerate(_PAINTERS)}
GRIME = FIRST_VARIANT["grime"]


@cache
def texture_bank() -> np.ndarray:
    """Textures × 2·SIDE × SIDE × 2, with each level of detail below the one twice its size."""
    drawn = [
        np.stack(paint(generator(name, variant)), axis=-1)
        for name, paint in _PAINTERS.items()
        for variant in range(VARIANTS)
    ]
    level = np.clip(np.array(drawn, np.float32), 0, 1)
    level[..., 0] *= 1 - level[..., 1]
    bank = np.zeros((len(level), 2 * SIDE, SIDE, 2), np.float32)
    for side in SIDE >> np.arange(LEVELS):
        bank[:, 2 * (SIDE - side) : 2 * SIDE - side, :side] = level
        level = (level[:, ::2] + level[:, 1::2]) / 2
        level = (level[:, :, ::2] + level[:, :, 1::2]) / 2
    return bank


@kernel
def texel(
    bank: np.ndarray, texture: int, u: float, v: float, footprint: float
) -> tuple[float, float]:
    """The weights at (u, v), averaged over about `footprint`, all in repeats of the texture."""
    side = SIDE
    while side > 1 and footprint * side > 1.3:
        side >>= 1
    x, y = u * side - 0.5, v * side - 0.5
    column, row = math.floor(x), math.floor(y)
    x, y = x - column, y - row
    start, wrap = 2 * (SIDE - side), side - 1
    second = third = 0.0
    for down in range(2):
        for across in range(2):
            weight = (y if down else 1 - y) * (x if across else 1 - x)
            r, c = start + ((row + down) & wrap), (column + across) & wrap
            second += weight * bank[texture, r, c, 0]
            third += weight * bank[texture, r, c, 1]
    return second, third

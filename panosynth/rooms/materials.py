"""The surfaces of one scene. A material is an index into its palette's table."""

from colorsys import hsv_to_rgb

import numpy as np

from .dice import Dice
from .textures import FIRST_VARIANT, VARIANTS
from .vectors import Vector

MATERIAL = np.dtype(
    [
        ("colours", np.float64, (3, 3)),
        ("texture", np.int64),
        ("repeats", np.float64),  # per metre
        ("gloss", np.float64),
        ("glow", np.float64),
    ]
)


class Palette:
    """Objects share a few materials, so that many depth edges have little contrast in colour."""

    def __init__(self, dice: Dice) -> None:
        self.dice = dice
        self._rows: list[tuple] = []
        self._saturation = dice.between(0.3, 1)
        self._ornament = dice.between(0.1, 0.7)
        self.white = self._add(self._pale(), "clouds", 2, 0.04, gloss=0.1)
        self.dark = self._add(self._colour(0.3, 0.05, 0.2), "clouds", 1, 0.1, gloss=0.3)
        self.metal = self._add(self._colour(0.2, 0.15, 0.7), "clouds", 0.5, 0.3, gloss=0.6)
        self.leaf = self._add(hsv_to_rgb(dice.between(0.2, 0.38), 0.6, 0.35), "blotches", 0.6, 0.4)
        self.bulb = self._add(self._pale(), "clouds", 1, 0.1, glow=dice.between(0.2, 1.2))
        self._woods = [self._wood("grain"), self._wood("grain"), self.white]
        self._woods.append(dice.pick([self.dark, self.white, self.plain()]))
        self._cloths = [self._cloth() for _ in range(4)]
        self._oddments = [self.plain() for _ in range(8)] + [self.picture(0.3) for _ in range(3)]
        self._oddments += [self.white, self.white, self.dark, self.dark, self.metal, *self._woods]
        self.trim = dice.pick([self.white, self.white, self.wood()])

    def table(self) -> np.ndarray:
        return np.array(self._rows, MATERIAL)

    def wood(self) -> int:
        return self.dice.pick(self._woods)

    def cloth(self) -> int:
        return self.dice.pick(self._cloths)

    def oddment(self) -> int:
        return self.dice.pick(self._oddments)

    def plain(self) -> int:
        return self._add(self._colour(0.9, 0.15, 0.9), "clouds", 1, 0.15, gloss=0.1)

    def picture(self, size: float) -> int:
        kind = self.dice.pick(["collage", "collage", "blotches", "clouds"])
        base = self._pale() if self.dice.chance(0.4) else self._colour(0.8, 0.1, 0.9)
        return self._add(base, kind, size * self.dice.scale(1, 3), self.dice.between(0.5, 1))

    def rug(self) -> int:
        kind = self.dice.pick(["motifs", "motifs", "blotches", "stripes", "collage", "clouds"])
        return self._add(self._colour(0.7, 0.2, 0.8), kind, self.dice.scale(1, 4), self.dice.roll())

    def wall(self) -> int:
        dice = self.dice
        base = self._pale() if dice.chance(0.7) else self._colour(0.5, 0.35, 0.9)
        if not dice.chance(self._ornament):
            return self._add(base, "clouds", dice.scale(2, 8), dice.scale(0.03, 0.2), gloss=0.05)
        kind = dice.pick(["stripes", "motifs", "motifs", "tiles", "planks", "grain", "collage"])
        size = dice.scale(2, 8) if kind == "collage" else dice.scale(0.7, 2.5)
        return self._add(base, kind, size, dice.scale(0.1, 0.7))

    def floor(self) -> int:
        dice = self.dice
        if dice.chance(0.35):
            return self._wood("planks")
        kind = dice.pick(["clouds", "clouds", "clouds", "tiles", "tiles", "checks", "motifs"])
        base, gloss = self._colour(0.4, 0.25, 0.8), dice.between(0, 0.3)
        return self._add(base, kind, dice.scale(1, 4), dice.scale(0.1, 0.7), gloss=gloss)

    def ceiling(self) -> int:
        dice = self.dice
        if dice.chance(0.1):
            return self.wall()
        kind = dice.pick(["clouds", "clouds", "tiles"])
        return self._add(self._pale(), kind, dice.scale(2, 5), dice.scale(0.04, 0.3))

    def view(self) -> int:
        """What a window shows: from blown-out daylight to the dark of night."""
        dice = self.dice
        if dice.chance(0.15):
            return self.dark
        kind = dice.pick(["blotches", "collage", "clouds"])
        return self._add((0.85, 0.92, 1), kind, 3, dice.roll(), glow=dice.scale(0.4, 2))

    def _wood(self, kind: str) -> int:
        dice = self.dice
        base = hsv_to_rgb(dice.between(0.04, 0.11), dice.between(0.3, 0.7), dice.between(0.2, 0.8))
        return self._add(base, kind, dice.scale(1, 3), dice.between(0.1, 0.4), dice.between(0, 0.4))

    def _cloth(self) -> int:
        dice = self.dice
        base = self._pale() if dice.chance(0.3) else self._colour(0.7, 0.15, 0.8)
        if not dice.chance(self._ornament):
            return self._add(base, "clouds", dice.scale(0.5, 2), dice.between(0.05, 0.3))
        kind = dice.pick(["stripes", "motifs", "checks", "blotches", "collage"])
        return self._add(base, kind, dice.scale(0.5, 2), dice.between(0.2, 0.9))

    def _pale(self) -> Vector:
        return self._colour(0.18, 0.7, 0.95)

    def _colour(self, saturation: float, darkest: float, lightest: float) -> Vector:
        dice = self.dice
        hue = dice.between(0.02, 0.15) if dice.chance(0.55) else dice.roll()  # interiors are warm
        saturation *= self._saturation * dice.roll()
        return hsv_to_rgb(hue, saturation, dice.between(darkest, lightest))

    def _add(
        self,
        base: Vector,
        texture: str,
        size: float,
        contrast: float,
        gloss: float = 0.0,
        glow: float = 0.0,
    ) -> int:
        """A texture that repeats every `size` metres, in colours `contrast` away from `base`."""
        colours: list[tuple[float, ...]] = [base]
        for other in self._colour(1, 0.2, 1), self._colour(1, 0, 0.4):
            colours.append(tuple(a + (b - a) * contrast for a, b in zip(base, other, strict=True)))
        variant = FIRST_VARIANT[texture] + self.dice.count(0, VARIANTS - 1)
        self._rows.append((colours, variant, 1 / size, gloss, glow))
        return len(self._rows) - 1

"""Small things that stand on furniture, lie on the floor or hang from the ceiling."""

from math import cos, sin, tau

from .scene import Part
from .solids import BALL, BOX, CUSHION, CYLINDER, LUMP
from .vectors import Vector

_ANY_SHAPE = (BOX, BOX, BALL, CYLINDER, CUSHION, LUMP, LUMP)


def oddment(part: Part, foot: Vector, size: float, tilt: float = 0.0) -> None:
    dice = part.dice
    sides = size * dice.between(0.3, 1), size * dice.between(0.3, 1), size * dice.between(0.2, 1.2)
    shape, taper = dice.pick(_ANY_SHAPE), dice.between(0.4, 1)
    part.add(shape, part.palette.oddment(), foot, sides, dice.tumble(tilt), taper)


def blob(part: Part, material: int, foot: Vector, size: Vector, pieces: int) -> None:
    """An irregular mass that roughly fills `size`: clothes, a bag, a badly scanned object."""
    dice, (x, y, z), (width, depth, height) = part.dice, foot, size
    for _ in range(pieces):
        share = dice.between(0.3, 0.75)
        slack = (1 - share) / 2
        place = x + dice.within(width * slack), y + dice.within(depth * slack)
        part.add(
            dice.pick((LUMP, LUMP, BALL)),
            material,
            (*place, z + height * dice.between(-0.1, 2 * slack)),
            (width * share, depth * share, height * share),
            dice.tumble(0.4),
        )


def heap(part: Part, width: float, depth: float) -> None:
    dice, height = part.dice, part.dice.scale(0.2, 1.1)
    for _ in range(dice.count(5, 16)):
        level = dice.roll() ** 2
        spread = 0.4 * (1 - 0.6 * level)
        foot = dice.within(width * spread), dice.within(depth * spread), level * height
        oddment(part, foot, dice.scale(0.2, 0.7), tilt=0.8)


def foliage(part: Part, root: Vector, spread: float, height: float) -> None:
    dice, leaf = part.dice, part.palette.leaf
    size = spread * dice.between(0.3, 0.7)
    for _ in range(dice.count(4, 8)):
        x, y = root[0] + dice.within(spread), root[1] + dice.within(spread)
        z = root[2] + height * dice.between(0.35, 1)
        part.rod(leaf, root, (x, y, z), 0.015)
        for _ in range(3):
            foot = x + dice.within(size / 2), y + dice.within(size / 2), z - size * dice.roll()
            part.add(BALL, leaf, foot, (size * 1.4, size * 0.7, size * 0.15), dice.tumble(1.1))


def vase(part: Part, foot: Vector) -> None:
    dice, (x, y, z) = part.dice, foot
    width, height, material = dice.scale(0.08, 0.25), dice.scale(0.15, 0.45), part.palette.oddment()
    part.add(BALL, material, foot, (width, width, height * 0.7))
    part.add(CYLINDER, material, foot, (width * 0.45, width * 0.45, height))
    if dice.chance(0.4):
        foliage(part, (x, y, z + height), 0.17, 0.4)


def lamp(part: Part, foot: Vector, height: float = 0.5) -> None:
    dice, (x, y, z) = part.dice, foot
    stem, width = part.palette.oddment(), dice.between(0.2, 0.42)
    part.add(CYLINDER, stem, foot, (width * 0.6, width * 0.6, 0.08), taper=0.3)
    part.rod(stem, foot, (x, y, z + height), dice.between(0.02, 0.05))
    shade = dice.pick([part.palette.bulb, part.palette.cloth()])
    size = width, width, dice.between(0.15, 0.3)
    part.add(CYLINDER, shade, (x, y, z + height - 0.12), size, taper=dice.between(0.4, 1))


def monitor(part: Part, foot: Vector) -> None:
    dice, palette = part.dice, part.palette
    stand, width = part.at(*foot, yaw=dice.within(0.5)), dice.between(0.4, 0.8)
    stand.add(CYLINDER, palette.dark, (0, 0, 0), (0.22, 0.18, 0.02))
    stand.add(BOX, palette.dark, (0, -0.03, 0), (0.06, 0.03, 0.3))
    stand.add(BOX, palette.dark, (0, 0, 0.12), (width, 0.04, width * 0.6))
    stand.add(BOX, palette.oddment(), (0, 0.02, 0.14), (width - 0.04, 0.004, width * 0.6 - 0.04))
    stand.add(BOX, palette.oddment(), (0, 0.25, 0), (0.42, 0.14, 0.025))


def litter(part: Part, width: float, depth: float, z: float, most: int) -> None:
    """Things left on a surface at height `z`."""
    dice = part.dice
    for _ in range(dice.count(0, most)):
        foot, roll = (dice.within(width * 0.42), dice.within(depth * 0.35), z), dice.roll()
        if roll < 0.08:
            lamp(part, foot, dice.between(0.3, 0.6))
        elif roll < 0.18:
            vase(part, foot)
        elif roll < 0.28:
            blob(part, part.palette.oddment(), foot, (0.35, 0.3, dice.scale(0.15, 0.6)), 4)
        elif roll < 0.48:  # paper and books
            size = 0.21, 0.3, dice.scale(0.002, 0.1)
            part.add(BOX, part.palette.oddment(), foot, size, dice.tumble(0))
        else:
            oddment(part, foot, dice.scale(0.1, 0.45))


def shelf_contents(part: Part, width: float, depth: float, z: float, headroom: float) -> None:
    dice, x, fullness = part.dice, -width / 2, part.dice.between(0.3, 1)
    while (step := dice.scale(0.08, 0.45)) < width / 2 - x:
        if dice.chance(fullness):
            shape = BOX if dice.chance(0.7) else dice.pick(_ANY_SHAPE)
            size = step * 0.95, depth * dice.between(0.5, 1), headroom * dice.between(0.35, 0.9)
            part.add(shape, part.palette.oddment(), (x + step / 2, 0, z), size)
        x += step


def pendant(part: Part, drop: float) -> None:
    dice, width = part.dice, part.dice.scale(0.2, 0.65)
    part.rod(part.palette.metal, (0, 0, 0), (0, 0, -drop), 0.02)
    shade = dice.pick([part.palette.bulb, part.palette.oddment()])
    size = width, width, width * dice.between(0.3, 0.9)
    part.add(dice.pick([BALL, CYLINDER]), shade, (0, 0, -drop), size, taper=dice.between(0.2, 1))


def chandelier(part: Part, drop: float) -> None:
    dice, metal = part.dice, part.palette.oddment()
    part.rod(metal, (0, 0, 0), (0, 0, -drop), 0.03)
    blob(part, metal, (0, 0, -drop - 0.1), (0.25, 0.25, 0.45), 5)
    arms, reach = dice.count(4, 8), dice.between(0.2, 0.5)
    for arm in range(arms):
        x, y = reach * cos(tau * arm / arms), reach * sin(tau * arm / arms)
        part.rod(metal, (0, 0, -drop), (x, y, 0.1 - drop), 0.025)
        blob(part, part.palette.bulb, (x, y, -drop), (0.18, 0.18, 0.3), 2)


def fan(part: Part, drop: float) -> None:
    material, blades = part.palette.wood(), part.dice.count(3, 5)
    part.rod(material, (0, 0, 0), (0, 0, -drop / 2), 0.04)
    part.add(CUSHION, material, (0, 0, -drop / 2 - 0.08), (0.2, 0.2, 0.16))
    for blade in range(blades):
        angle = tau * blade / blades
        foot = 0.38 * cos(angle), 0.38 * sin(angle), -drop / 2
        part.add(CUSHION, material, foot, (0.58, 0.14, 0.02), (angle, 0.2, 0))

"""Furniture. Each piece fills about `width` by `depth`, with its back towards -y."""

from collections.abc import Callable
from math import cos, pi, sin, tau
from typing import NamedTuple

from . import objects
from .scene import Part
from .solids import BALL, BOX, CUSHION, CYLINDER

_CORNERS = ((-1, -1), (1, -1), (1, 1), (-1, 1))


def _legs(part: Part, material: int, width: float, depth: float, height: float) -> None:
    shape, thickness = part.dice.pick([BOX, CYLINDER]), part.dice.scale(0.02, 0.08)
    for across, along in _CORNERS:
        foot = across * (width / 2 - 0.04), along * (depth / 2 - 0.04), 0
        part.add(shape, material, foot, (thickness, thickness, height))


def _wooden_chair(part: Part, frame: int, seat: int, back: float, slats: int) -> None:
    _legs(part, frame, 0.44, 0.44, 0.44)
    part.add(CUSHION, seat, (0, 0, 0.42), (0.48, 0.48, 0.07))
    rail = 0.09 if slats > 2 else back * 0.6
    part.add(CUSHION, frame, (0, -0.24, 0.47 + back - rail), (0.48, 0.05, rail), (0, 0.12, 0))
    for slat in range(slats):
        x = 0.38 * (slat / (slats - 1) - 0.5)
        part.rod(frame, (x, -0.19, 0.44), (x, -0.24, 0.43 + back), 0.03)


def _swivel_chair(part: Part, frame: int, seat: int, back: float, spokes: int) -> None:
    for spoke in range(spokes):
        angle = tau * spoke / spokes
        part.rod(frame, (0, 0, 0.12), (0.3 * cos(angle), 0.3 * sin(angle), 0.04), 0.04)
    part.rod(frame, (0, 0, 0.1), (0, 0, 0.45), 0.06)
    part.rod(frame, (0, -0.22, 0.42), (0, -0.29, 0.75), 0.05)
    part.add(CUSHION, seat, (0, 0, 0.42), (0.5, 0.5, 0.11))
    part.add(CUSHION, seat, (0, -0.26, 0.58), (0.47, 0.09, back), (0, 0.15, 0))
    for x in -0.28, 0.28:
        part.rod(frame, (x * 0.8, -0.05, 0.44), (x, -0.05, 0.68), 0.03)
        part.add(CUSHION, frame, (x, 0, 0.66), (0.06, 0.3, 0.04))


def _chair_design(part: Part) -> Callable[[Part], None]:
    dice, palette = part.dice, part.palette
    seat, back = dice.pick([palette.cloth(), palette.oddment()]), dice.between(0.3, 0.6)
    if dice.chance(0.35):
        return lambda place: _swivel_chair(place, palette.dark, seat, back, 5)
    frame, slats = dice.pick([palette.wood(), palette.metal]), dice.count(2, 5)
    return lambda place: _wooden_chair(place, frame, seat, back, slats)


def chair(part: Part, width: float, depth: float) -> None:
    dice = part.dice
    fallen = dice.chance(0.1)
    _chair_design(part)(part.at(0, 0, 0.25 * fallen, dice.within(1), fallen * dice.between(1, pi)))
    if not fallen and dice.chance(0.3):
        objects.blob(part, part.palette.cloth(), (0, -0.1, 0.45), (width, depth, 0.55), 5)


def low_table(part: Part, width: float, depth: float, height: float = 0.45) -> None:
    dice, top = part.dice, part.palette.wood()
    frame, thickness = dice.pick([top, top, part.palette.metal]), dice.scale(0.025, 0.12)
    if dice.chance(0.3):
        part.add(CYLINDER, top, (0, 0, height - thickness), (width, depth, thickness))
        part.add(CYLINDER, frame, (0, 0, 0), (depth * 0.6, depth * 0.6, 0.1), taper=0.2)
        part.rod(frame, (0, 0, 0), (0, 0, height - 0.01), dice.scale(0.05, 0.2))
    else:
        part.add(BOX, top, (0, 0, height - thickness), (width, depth, thickness))
        _legs(part, frame, width - 0.04, depth - 0.04, height - 0.01)
    objects.litter(part, width, depth, height, 2 + int(4 * width))


def side_table(part: Part, width: float, depth: float) -> None:
    low_table(part, width, depth, part.dice.between(0.55, 1))


def dining_table(part: Part, width: float, depth: float) -> None:
    dice, design, seats = part.dice, _chair_design(part), max(1, int(width / 0.65))
    low_table(part, width, depth - 0.7, 0.75)
    for side in -1, 1:
        for seat in range(seats):
            if dice.chance(0.8):
                x, y = width * ((seat + 0.5) / seats - 0.5), depth / 2 - dice.between(0, 0.4)
                design(part.at(x, side * y, yaw=pi * (side > 0) + dice.within(0.5)))


def desk(part: Part, width: float, depth: float) -> None:
    dice, wood = part.dice, part.palette.wood()
    top, deep = part.at(0, -0.25), depth - 0.5
    top.add(BOX, wood, (0, 0, 0.7), (width, deep, 0.04))
    _legs(top, dice.pick([wood, part.palette.metal]), width, deep, 0.7)
    if dice.chance(0.6):
        top.add(BOX, wood, (dice.pick([-1, 1]) * (width / 2 - 0.25), 0, 0.05), (0.42, deep, 0.62))
    if dice.chance(0.3):
        top.add(BOX, part.palette.cloth(), (0, -deep / 2, 0), (width, 0.05, dice.between(1.1, 1.6)))
    for _ in range(dice.count(0, 2)):
        objects.monitor(top, (dice.within(width * 0.35), -0.12, 0.74))
    objects.litter(top, width, deep, 0.74, 10)
    _chair_design(part)(
        part.at(dice.within(width / 4), depth / 2 - 0.25, yaw=pi + dice.within(1.2))
    )


def sofa(part: Part, width: float, depth: float) -> None:
    dice, cloth = part.dice, part.palette.cloth()
    lift, arm, back = dice.between(0.02, 0.2), dice.between(0.1, 0.25), dice.between(0.4, 0.7)
    _legs(part, part.palette.wood(), width - 0.15, depth - 0.15, lift + 0.1)
    part.add(dice.pick([BOX, CUSHION]), cloth, (0, 0, lift), (width - 0.05, depth, 0.36 - lift))
    part.add(CUSHION, cloth, (0, 0.1 - depth / 2, lift), (width, 0.2, 0.3 + back - lift))
    seats, armrest = max(1, round(width / 0.8)), dice.between(0.35, 0.55)
    each = (width - 2 * arm) / seats
    for side in -1, 1:
        part.add(CUSHION, cloth, (side * (width - arm) / 2, 0, lift), (arm, depth, armrest))
    for seat in range(seats):
        x = each * (seat + 0.5 - seats / 2)
        part.add(CUSHION, cloth, (x, 0.08, 0.3), (each * 1.05, depth - 0.12, 0.19))
        part.add(CUSHION, cloth, (x, 0.25 - depth / 2, 0.42), (each, 0.2, back), (0, 0.2, 0))
        if dice.chance(0.5):
            turn = dice.within(0.6), dice.between(0.2, 0.7), dice.within(0.6)
            part.add(CUSHION, part.palette.cloth(), (x, 0, 0.45), (0.42, 0.14, 0.42), turn)


def bed(part: Part, width: float, depth: float) -> None:
    dice, wood, cover = part.dice, part.palette.wood(), part.palette.cloth()
    top, head = dice.between(0.45, 0.75), dice.between(0.8, 1.5)
    _legs(part, wood, width, depth, dice.pick([0.3, 0.3, 0.9, 1.9]))
    part.add(BOX, wood, (0, 0, 0.18), (width - 0.06, depth - 0.06, 0.14))
    part.add(dice.pick([BOX, CUSHION]), wood, (0, 0.04 - depth / 2, 0.1), (width, 0.08, head))
    part.add(CUSHION, cover, (0, 0, top - 0.42), (width + 0.12, depth + 0.05, 0.42))
    objects.blob(part, cover, (0, 0.2, top - 0.12), (width, depth * 0.8, 0.2), dice.count(0, 6))
    for _ in range(dice.count(1, 4)):
        foot = dice.within(width * 0.3), dice.between(0.25, 0.5) - depth / 2, top + 0.03
        turn = dice.within(0.3), -dice.between(0, 1.1), 0
        part.add(CUSHION, part.palette.cloth(), foot, (0.6, 0.42, 0.16), turn)


def cabinet(part: Part, width: float, depth: float, height: float = 0.0) -> None:
    dice, wood = part.dice, part.palette.wood()
    height, lift = height or dice.between(0.5, 1.3), dice.pick([0, 0, 0.15])
    _legs(part, wood, width, depth, lift)
    part.add(BOX, wood, (0, 0, lift), (width, depth - 0.04, height - lift - 0.03))
    part.add(BOX, part.palette.wood(), (0, 0, height - 0.03), (width + 0.04, depth + 0.02, 0.03))
    columns, rows = max(1, round(width / 0.6)), dice.pick([1, 1, 2, 3])
    wide, tall = width / columns, (height - lift - 0.08) / rows
    for column in range(columns):
        for row in range(rows):
            x, z = wide * (column + 0.5) - width / 2, lift + 0.04 + row * tall
            part.add(BOX, wood, (x, depth / 2 - 0.01, z), (wide - 0.03, 0.02, tall - 0.03))
            part.add(BOX, part.palette.metal, (x, depth / 2, z + tall * 0.6), (0.12, 0.05, 0.02))
    objects.litter(part, width, depth, height, 2 + int(3 * width))


def wardrobe(part: Part, width: float, depth: float) -> None:
    cabinet(part, width, depth, part.dice.between(1.5, 2.2))


def counter(part: Part, width: float, depth: float) -> None:
    cabinet(part, width, depth, 0.9)
    cabinet(part.at(0, 0.17 - depth / 2, 1.45), width, 0.34, 0.7)


def television(part: Part, width: float, depth: float) -> None:
    cabinet(part, width, depth, 0.5)
    part.add(BOX, part.palette.dark, (0, -0.05, 0.58), (width * 0.85, 0.05, width * 0.5))


def shelves(part: Part, width: float, depth: float) -> None:
    dice, wood = part.dice, part.palette.wood()
    levels, spacing = dice.count(3, 6), dice.between(0.3, 0.42)
    height = (levels - 1) * spacing + 0.08
    if dice.chance(0.35):
        _legs(part, part.palette.metal, width + 0.08, depth + 0.08, height)
    else:
        part.add(BOX, wood, (0, -depth / 2, 0), (width, 0.02, height))
        for side in -1, 1:
            part.add(BOX, wood, (side * width / 2, 0, 0), (0.03, depth + 0.01, height + 0.01))
    for level in range(levels):
        part.add(BOX, wood, (0, 0, 0.05 + level * spacing), (width, depth, 0.03))
        objects.shelf_contents(part, width, depth, 0.08 + level * spacing, spacing)


def plant(part: Part, width: float, depth: float) -> None:
    pot = part.dice.between(0.25, 0.6)
    size = width * 0.55, width * 0.55, pot
    part.add(CYLINDER, part.palette.oddment(), (0, 0, 0), size, (0, pi, 0), taper=0.7)
    objects.foliage(part, (0, 0, pot), depth * 0.6, part.dice.between(0.5, 1.4))


def floor_lamp(part: Part, width: float, depth: float) -> None:
    x, y = part.dice.within(width / 4), part.dice.within(depth / 4)
    objects.lamp(part, (x, y, 0), part.dice.between(1.2, 1.8))


def figure(part: Part, width: float, depth: float) -> None:
    """A person, a statue or a loaded coat stand."""
    height, cloth = part.dice.between(1.1, 1.8), part.palette.cloth()
    for x in -0.09, 0.09:
        part.rod(cloth, (1.5 * x, 0, 0), (x, 0, height * 0.6), part.dice.scale(0.04, 0.17))
    objects.blob(part, cloth, (0, 0, height * 0.35), (width, depth, height * 0.55), 8)
    part.add(BALL, part.palette.oddment(), (0, 0, height * 0.85), (0.18, 0.2, 0.25))


def bin_or_box(part: Part, width: float, depth: float) -> None:
    z = 0.0
    for _ in range(part.dice.count(1, 3)):
        shape, height = part.dice.pick([BOX, BOX, CYLINDER, CUSHION]), part.dice.between(0.2, 0.6)
        turn = part.dice.within(0.4), 0, 0
        part.add(shape, part.palette.oddment(), (0, 0, z), (width, depth, height), turn)
        z, width, depth = z + height, width * 0.85, depth * 0.85


def contraption(part: Part, width: float, depth: float) -> None:
    """Bars and plates at any angle: an easel, a bicycle, gym or laboratory equipment."""
    dice, material, height = part.dice, part.palette.oddment(), part.dice.between(0.7, 1.9)
    joints = [(x * width * 0.4, y * depth * 0.4, 0.0) for x, y in _CORNERS]
    for _ in range(dice.count(3, 7)):
        joint = dice.within(width / 2), dice.within(depth / 2), height * dice.between(0.3, 1)
        for _ in range(2):
            part.rod(material, dice.pick(joints), joint, dice.scale(0.02, 0.07))
        joints.append(joint)
        if dice.chance(0.5):
            size = dice.scale(0.2, 0.8), dice.scale(0.2, 0.6), dice.scale(0.03, 0.2)
            shape = dice.pick([BOX, CYLINDER, CUSHION])
            part.add(shape, part.palette.oddment(), joint, size, dice.tumble())


class Piece(NamedTuple):
    build: Callable[[Part, float, float], None]
    width: tuple[float, float]
    depth: tuple[float, float]
    by_wall: float
    """The chance that it stands with its back to a wall."""
    tall: bool = False
    """It keeps clear of windows, and the camera cannot hover over it."""


PIECES = {
    "bed": Piece(bed, (1, 1.9), (1.9, 2.15), 0.95),
    "sofa": Piece(sofa, (1.5, 2.6), (0.8, 1), 0.65),
    "armchair": Piece(sofa, (0.7, 1), (0.7, 0.9), 0.3),
    "chair": Piece(chair, (0.5, 0.55), (0.5, 0.55), 0.3),
    "low-table": Piece(low_table, (0.6, 1.3), (0.5, 0.8), 0.1),
    "side-table": Piece(side_table, (0.4, 1.2), (0.35, 0.6), 0.7),
    "dining-table": Piece(dining_table, (0.9, 2.8), (1.5, 1.9), 0),
    "desk": Piece(desk, (1.1, 2.2), (1.1, 1.3), 0.7),
    "cabinet": Piece(cabinet, (0.45, 1.8), (0.4, 0.6), 0.9),
    "wardrobe": Piece(wardrobe, (0.6, 2), (0.5, 0.7), 1, tall=True),
    "counter": Piece(counter, (1.2, 3.2), (0.6, 0.65), 1, tall=True),
    "television": Piece(television, (0.9, 1.7), (0.4, 0.5), 0.9),
    "shelves": Piece(shelves, (0.7, 2.2), (0.25, 0.5), 0.88, tall=True),
    "plant": Piece(plant, (0.4, 0.7), (0.4, 0.7), 0.6, tall=True),
    "lamp": Piece(floor_lamp, (0.35, 0.4), (0.35, 0.4), 0.7, tall=True),
    "figure": Piece(figure, (0.5, 0.7), (0.35, 0.5), 0.4, tall=True),
    "box": Piece(bin_or_box, (0.3, 0.7), (0.3, 0.6), 0.7),
    "heap": Piece(objects.heap, (0.5, 1.4), (0.5, 1), 0.5),
    "contraption": Piece(contraption, (0.5, 1.4), (0.5, 0.9), 0.4, tall=True),
}

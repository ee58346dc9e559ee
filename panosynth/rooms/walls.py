"""A room's shell, with its doors and windows. A wall's frame has x along it and y into the room."""

from math import pi, sin

from .plan import WALL, Opening, Room
from .scene import Part
from .solids import BALL, BOX, CYLINDER

Span = tuple[float, float]


def wall_frame(world: Part, room: Room, side: int) -> Part:
    return world.at(*room.corner(side), yaw=side * pi / 2)


def slab(part: Part, material: int, x: Span, y: Span, z: Span) -> None:
    foot = (x[0] + x[1]) / 2, (y[0] + y[1]) / 2, z[0]
    part.add(BOX, material, foot, (x[1] - x[0], y[1] - y[0], z[1] - z[0]))


def build_shell(world: Part, room: Room, paint: int, floor: int) -> None:
    """Floor, ceiling and walls. They overlap at every joint, so that no ray slips out."""
    dice, palette = world.dice, world.palette
    west, south, east, north = room.area
    margin = WALL + 0.001
    x, y = (west - margin, east + margin), (south - margin, north + margin)
    slab(world, floor, x, y, (-0.1, 0))
    slab(world, palette.ceiling(), x, y, (room.height, room.height + 0.1))
    bands = [(palette.trim, 0.015, (0.0, dice.between(0.06, 0.2)))]
    if dice.chance(0.25):
        bands.append((palette.wall(), 0.008, (0.0, dice.between(0.8, 1.4))))
    cornice = dice.pick([0, 0, dice.scale(0.05, 0.2)])
    curtain = palette.cloth() if dice.chance(0.5) else None
    for side in range(4):
        wall, length = wall_frame(world, room, side), room.length(side)
        material = palette.wall() if dice.chance(0.12) else paint
        behind, start = (-margin, 0), -WALL
        gaps = sorted(room.openings[side])
        for gap in [*gaps, Opening(length + WALL, length + WALL, 0, 0, "end")]:
            slab(wall, material, (start, gap.start), behind, (-0.05, room.height + 0.05))
            for band, thickness, heights in bands:
                slab(wall, band, (start, gap.start), (0, thickness), heights)
            start = gap.end
        for gap in gaps:
            across = gap.start - 0.001, gap.end + 0.001
            slab(wall, material, across, behind, (-0.05, gap.sill - 0.001))
            slab(wall, material, across, behind, (gap.top + 0.001, room.height + 0.05))
            if gap.kind == "window":
                _window(wall, gap, material, curtain)
            elif gap.kind != "passage":
                _casing(wall, gap)
            if gap.kind == "door" and dice.chance(0.75):
                _open_door(wall, gap)
        slab(wall, palette.trim, (0, length), (0, cornice), (room.height - cornice, room.height))


def closed_door(wall: Part, start: float, width: float) -> None:
    _casing(wall, Opening(start, start + width, 0, 2.05, "door"))
    _door_leaf(wall.at(start, -0.01), width, 2.05)


def _casing(wall: Part, gap: Opening) -> None:
    trim, wide = wall.palette.trim, wall.dice.between(0.05, 0.14)
    proud = -WALL, wall.dice.between(0.02, 0.05)
    slab(wall, trim, (gap.start - wide, gap.start + 0.01), proud, (gap.sill, gap.top))
    slab(wall, trim, (gap.end - 0.01, gap.end + wide), proud, (gap.sill, gap.top))
    slab(wall, trim, (gap.start - wide, gap.end + wide), proud, (gap.top - 0.01, gap.top + wide))


def _open_door(wall: Part, gap: Opening) -> None:
    swing = wall.dice.between(0.3, 2) * wall.dice.pick([-1, 1])
    if wall.dice.chance(0.5):
        hinge = wall.at(gap.start + 0.02, -WALL * (swing < 0), yaw=swing)
    else:
        hinge = wall.at(gap.end - 0.02, -WALL * (swing < 0), yaw=pi - swing)
    _door_leaf(hinge, min(gap.end - gap.start, 0.95), gap.top)


def _door_leaf(hinge: Part, width: float, height: float) -> None:
    palette = hinge.palette
    material = hinge.dice.pick([palette.trim, palette.wood()])
    slab(hinge, material, (0, width), (-0.02, 0.02), (0.01, height))
    hinge.add(BALL, palette.metal, (width - 0.08, 0, 0.98), (0.07, 0.18, 0.06))
    if hinge.dice.chance(0.5):
        for heights in (0.2, 0.85), (1.1, height - 0.2):
            panel = material if hinge.dice.chance(0.8) else palette.oddment()
            slab(hinge, panel, (0.15, width - 0.15), (-0.03, 0.03), heights)


def _window(wall: Part, gap: Opening, paint: int, curtain: int | None) -> None:
    dice, palette = wall.dice, wall.palette
    left, right, sill, top, _ = gap
    recess = dice.between(0.09, 0.35)
    x, y, z = (left - 0.05, right + 0.05), (-recess - 0.02, -0.01), (sill - 0.05, top + 0.05)
    slab(wall, palette.view(), x, (-recess - 0.05, -recess), z)
    slab(wall, paint, (x[0], left + 0.002), y, z)
    slab(wall, paint, (right - 0.002, x[1]), y, z)
    slab(wall, paint, x, y, (top - 0.002, z[1]))
    slab(wall, palette.trim, x, (y[0], dice.between(0.01, 0.12)), (z[0], sill + 0.002))
    if dice.chance(0.5):
        _casing(wall, gap)
    bars, columns, rows = (-recess, 0.04 - recess), dice.count(1, 3), dice.count(1, 3)
    for column in range(columns + 1):
        middle = left + (right - left) * column / columns
        slab(wall, palette.trim, (middle - 0.025, middle + 0.025), bars, (sill, top))
    for row in range(rows + 1):
        middle = sill + (top - sill) * row / rows
        slab(wall, palette.trim, (left, right), bars, (middle - 0.02, middle + 0.02))
    if curtain is not None:
        _curtains(wall, gap, palette.bulb if dice.chance(0.2) else curtain)
    elif dice.chance(0.35):
        for slat in range(dice.count(4, 14)):
            foot = (left + right) / 2, -0.03, top - 0.08 * (slat + 1)
            wall.add(BOX, palette.white, foot, (right - left, 0.07, 0.006), (0, 0.9, 0))


def _curtains(wall: Part, gap: Opening, cloth: int) -> None:
    dice = wall.dice
    top, hem = gap.top + 0.15, dice.pick([0.03, max(0.03, gap.sill - 0.2)])
    left, right, fold = gap.start - 0.15, gap.end + 0.15, dice.between(0.09, 0.16)
    wall.rod(wall.palette.metal, (left - 0.1, 0.13, top), (right + 0.1, 0.13, top), 0.03)
    drawn = min(dice.between(0.15, 0.65), 0.5) * (right - left)
    for edge, direction in (left, 1), (right, -1):
        for index in range(int(drawn / fold) + 1):
            foot = edge + direction * index * fold, 0.13 + 0.03 * sin(2.4 * index), hem
            size = fold * 1.6, dice.between(0.05, 0.13), top - hem
            turn = dice.within(0.5), 0, dice.within(0.015)
            wall.add(CYLINDER, cloth, foot, size, turn, taper=dice.between(0.75, 1))

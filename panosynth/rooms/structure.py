"""What is built into a room: odd corners, columns, stairs, and everything overhead."""

from math import atan2, hypot, pi

from . import objects
from .plan import Area, Room
from .scene import Part
from .solids import BOX, CUSHION, CYLINDER
from .walls import slab, wall_frame


def build_structure(world: Part, room: Room, paint: int) -> None:
    dice = world.dice
    for side in range(4):
        wall = wall_frame(world, room, side)
        for probability, feature in _WALL_FEATURES:
            if dice.chance(probability):
                feature(wall, room, side, paint)
    if min(room.length(0), room.length(1)) > 4 and dice.chance(0.2 + 0.5 * (room.kind == "hall")):
        _columns(world, room, paint)
    side = dice.count(0, 3)
    overhead = wall_frame(world, room, side).at(0, 0, room.height)
    width, depth, headroom = room.length(side), room.length(side + 1), room.height - 2.05
    if dice.chance(0.22):
        _beams(overhead, width, depth, headroom, dice.pick([paint, world.palette.wood()]))
    if dice.chance(0.35 if room.kind in ("office", "hall", "corridor", "store") else 0.04):
        _pipes(overhead, width, depth, headroom)
    _lights(overhead, width, depth, headroom, homely=room.kind in ("bedroom", "lounge", "kitchen"))


def _corner(wall: Part, room: Room, side: int, paint: int) -> None:
    """Fill the corner where a side starts, for an L-shaped, slanted or curved plan."""
    dice = wall.dice
    x, y = (dice.between(0.1, 0.5) * room.length(side + turn) for turn in (0, 1))
    if not room.claim(room.strip(side, 0, x, y)):
        return
    if dice.chance(0.45):
        size = hypot(x, y), 0.06, room.height
        wall.add(BOX, paint, (x / 2, y / 2, 0), size, (atan2(-y, x), 0, 0))
    elif dice.chance(0.3):
        wall.add(CYLINDER, paint, (x / 2, y / 2, 0), (x, y, room.height))
        slab(wall, paint, (0, x), (0, y / 2), (0, room.height))
        slab(wall, paint, (0, x / 2), (0, y), (0, room.height))
    else:
        slab(wall, paint, (0, x), (0, y), (0, room.height))
        slab(wall, wall.palette.trim, (0, x + 0.015), (0, y + 0.015), (0, 0.1))


def _pilasters(wall: Part, room: Room, side: int, paint: int) -> None:
    dice = wall.dice
    width, depth, spacing = dice.scale(0.25, 1.4), dice.scale(0.08, 0.45), dice.between(2.5, 6)
    start = dice.between(0, spacing)
    while start + width < room.length(side):
        if room.is_blank(side, start, start + width) and room.claim(
            room.strip(side, start, start + width, depth)
        ):
            slab(wall, paint, (start, start + width), (0, depth), (0, room.height))
        start += spacing


def _partition(wall: Part, room: Room, side: int, paint: int) -> None:
    dice = wall.dice
    x, reach = dice.between(0.2, 0.8) * room.length(side), dice.between(0.2, 0.5)
    reach = min(reach * room.length(side + 1), 4)
    if room.claim(room.strip(side, x - 0.3, x + 0.3, reach)):
        height = dice.pick([room.height, room.height, dice.between(0.9, 2)])
        turn = dice.pick([0, dice.within(0.4)]), 0, 0
        wall.add(BOX, paint, (x, reach / 2, 0), (dice.scale(0.05, 0.2), reach, height), turn)


def _slope(wall: Part, room: Room, side: int, paint: int) -> None:
    """A roof that comes down towards this wall."""
    run = wall.dice.between(0.25, 0.5) * room.length(side + 1)
    if not room.is_free(room.strip(side, 0, room.length(side), run / 2)):
        return
    rise = wall.dice.between(0.5, room.height - 1.5)
    foot = room.length(side) / 2, run / 2, room.height - rise / 2
    size = room.length(side), hypot(run, rise) + 0.05, 0.04
    wall.add(BOX, paint, foot, size, (0, atan2(rise, run), 0))


def _soffit(wall: Part, room: Room, side: int, paint: int) -> None:
    depth, drop = wall.dice.scale(0.25, 1.2), wall.dice.between(0.15, room.height - 2.05)
    slab(wall, paint, (0, room.length(side)), (0, depth), (room.height - drop, room.height))


def _stairs(wall: Part, room: Room, side: int, paint: int) -> None:
    dice, wood = wall.dice, wall.palette.wood()
    steps, width = min(int(room.height / 0.18), int(room.length(side) / 0.27) - 3), 0.95
    start = dice.between(0, room.length(side) - 0.27 * steps)
    if room.length(side + 1) < 2 or not room.claim(
        room.strip(side, start, start + 0.27 * steps, width)
    ):
        return
    solid, rail = dice.chance(0.6), dice.pick([wood, wall.palette.metal, wall.palette.trim])
    for step in range(steps):
        x, z = start + 0.27 * step, 0.18 * (step + 1)
        slab(wall, wood, (x - 0.03, x + 0.27), (0, width + 0.02), (z - 0.04, z))
        if solid:
            slab(wall, paint, (x, x + 0.27), (0, width), (0, z - 0.04))
        for baluster in x, x + 0.135:
            top = 1.08 + (baluster - start) * 0.18 / 0.27
            wall.rod(rail, (baluster, width - 0.03, z), (baluster, width - 0.03, top), 0.03)
    top_end = start + 0.27 * steps, width - 0.03, 1.08 + 0.18 * steps
    wall.rod(rail, (start, width - 0.03, 1.08), top_end, 0.06)


_WALL_FEATURES = (
    (0.1, _stairs),
    (0.25, _corner),
    (0.18, _pilasters),
    (0.07, _partition),
    (0.09, _slope),
    (0.08, _soffit),
)


def _spread(length: float, spacing: float) -> list[float]:
    """Evenly spaced positions along `length`: at least one."""
    count = max(1, round(length / spacing))
    return [length * (index + 0.5) / count for index in range(count)]


def _columns(world: Part, room: Room, paint: int) -> None:
    dice = world.dice
    shape, width, spacing = dice.pick([BOX, CYLINDER]), dice.scale(0.15, 0.7), dice.between(3, 6)
    for along in _spread(room.length(0), spacing):
        for inward in _spread(room.length(1), spacing):
            x, y = room.point(0, along, inward)
            if room.claim(Area(x - width / 2, y - width / 2, x + width / 2, y + width / 2)):
                world.add(shape, paint, (x, y, 0), (width, width, room.height))
                world.add(
                    shape, paint, (x, y, room.height - 0.2), (width + 0.15, width + 0.15, 0.2)
                )


def _beams(ceiling: Part, width: float, depth: float, headroom: float, material: int) -> None:
    dice = ceiling.dice
    half, drop = dice.scale(0.04, 0.2), min(dice.scale(0.1, 0.5), headroom)
    spacing = dice.scale(0.6, 3)
    for x in _spread(width, spacing):
        slab(ceiling, material, (x - half, x + half), (0, depth), (-drop, 0))
    if dice.chance(0.35):
        for y in _spread(depth, spacing):
            slab(ceiling, material, (0, width), (y - half, y + half), (0.01 - drop, 0))


def _pipes(ceiling: Part, width: float, depth: float, headroom: float) -> None:
    dice = ceiling.dice
    for _ in range(dice.count(2, 10)):
        material = dice.pick([ceiling.palette.white, ceiling.palette.metal])
        x, y, z = width * dice.roll(), depth * dice.roll(), -dice.between(0.1, min(headroom, 1))
        ends = ((0.0, y, z), (width, y, z)) if dice.chance(0.5) else ((x, 0.0, z), (x, depth, z))
        ceiling.rod(material, *ends, dice.scale(0.03, 0.35))
        ceiling.rod(material, (x, y, z), (x, y, 0), 0.03)


def _lights(ceiling: Part, width: float, depth: float, headroom: float, homely: bool) -> None:
    dice, palette = ceiling.dice, ceiling.palette
    drop = dice.between(0.3, min(headroom + 0.3, 1.4))
    if dice.chance(0.65 if homely else 0.12):
        fitting = dice.pick([objects.pendant, objects.pendant, objects.chandelier, objects.fan])
        for x in _spread(width, 4.5):
            for y in _spread(depth, 4.5):
                fitting(ceiling.at(x + dice.within(0.4), y + dice.within(0.4), yaw=pi * x), drop)
        return
    shape, size = dice.pick(
        [(BOX, (0.6, 1.2, 0.01)), (CYLINDER, (0.2, 0.2, 0.02)), (CUSHION, (0.25, 1.8, 0.1))]
    )
    drop = drop * 0.7 if shape == CUSHION else size[2]
    spacing = dice.between(1.8, 3.5)
    for x in _spread(width, spacing):
        for y in _spread(depth, spacing):
            ceiling.add(shape, palette.bulb, (x, y, -drop), size)
            for end in (-0.6, 0.6) if shape == CUSHION else ():
                ceiling.rod(palette.metal, (x, y + end, 0.05 - drop), (x, y + end, 0), 0.015)

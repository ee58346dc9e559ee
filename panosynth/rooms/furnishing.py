"""Which furniture a room gets, where it stands, and what hangs on the walls."""

from math import cos, sin

from . import objects
from .furniture import PIECES, Piece
from .plan import Area, Room
from .scene import Part
from .solids import BOX, CUSHION, CYLINDER
from .walls import closed_door, slab, wall_frame

# For each kind of room: what goes in first, what fills it, and the most pieces per square metre.
_CONTENTS = {
    "bedroom": ("bed wardrobe", "cabinet cabinet side-table armchair chair desk lamp heap", 0.8),
    "lounge": (
        "sofa television low-table",
        "sofa armchair armchair side-table cabinet shelves plant lamp dining-table chair",
        0.7,
    ),
    "kitchen": ("counter counter dining-table", "counter wardrobe cabinet chair box plant", 0.7),
    "office": ("desk shelves", "desk desk desk shelves chair dining-table cabinet box heap", 0.8),
    "store": ("shelves", "shelves cabinet counter box heap contraption", 1.2),
    "corridor": ("", "box side-table plant cabinet chair", 0.2),
    "hall": ("dining-table", "dining-table dining-table desk sofa shelves chair plant", 0.35),
}
_MOST_PIECES = (30, 9, 4)
"""By the number of openings between a room and the camera: little of the far ones is seen."""


def furnish(world: Part, room: Room, camera: tuple[float, float]) -> None:
    dice = world.dice
    first, filling, density = _CONTENTS[room.kind]
    count = room.length(0) * room.length(1) * density * dice.between(0.3, 1.2)
    names = first.split()
    for _ in range(min(round(count), _MOST_PIECES[min(room.steps, 2)])):
        names.append(dice.pick(filling.split() if dice.chance(0.8) else list(PIECES)))
    walls = [wall_frame(world, room, side) for side in range(4)]
    for name in names:
        _place(walls, room, PIECES[name], Area(*camera, *camera))
    if room.steps < 2:
        for side, wall in enumerate(walls):
            _decorate(wall, room, side)
        _cover_floor(walls[0], room)


def _place(walls: list[Part], room: Room, piece: Piece, camera: Area) -> None:
    dice = walls[0].dice
    for _ in range(5):
        width, depth = dice.between(*piece.width), dice.between(*piece.depth)
        side, by_wall = dice.count(0, 3), dice.chance(piece.by_wall)
        yaw = 0.0 if by_wall else dice.angle() if dice.chance(0.5) else dice.within(0.08)
        across = (abs(cos(yaw)) * width + abs(sin(yaw)) * depth) / 2
        inward = (abs(sin(yaw)) * width + abs(cos(yaw)) * depth) / 2
        if 2 * across > room.length(side) or 2 * inward + 0.5 > room.length(side + 1):
            continue
        x = dice.between(across, room.length(side) - across)
        y = inward + 0.03 if by_wall else dice.between(inward, room.length(side + 1) - inward)
        area = Area.around(
            room.point(side, x - across, y - inward), room.point(side, x + across, y + inward)
        )
        if piece.tall and (
            area.overlaps(camera, 0.3)
            or (by_wall and not room.is_blank(side, x - across, x + across))
        ):
            continue
        if room.claim(area):
            piece.build(walls[side].at(x, y, yaw=yaw), width, depth)
            return


def _decorate(wall: Part, room: Room, side: int) -> None:
    dice, palette = wall.dice, wall.palette
    x, sparseness = dice.roll(), dice.scale(0.4, 4) * (1 + room.steps)
    while x < room.length(side):
        width, roll = dice.scale(0.3, 1.8), dice.roll()
        if not room.is_blank(side, x, x + width):
            x += 0.5
            continue
        middle = x + width / 2
        if 0.7 < width < 1.2 and roll < 0.7 and room.claim(room.strip(side, x, x + width, 0.2)):
            closed_door(wall, x, width)
        elif roll < 0.62:
            _picture(wall, middle, width)
        elif roll < 0.74:
            depth = dice.between(0.18, 0.35)
            shelf = wall.at(middle, depth / 2, dice.between(1, 1.4))
            for level in range(dice.count(1, 3)):
                shelf.add(BOX, palette.wood(), (0, 0, 0.36 * level), (width, depth, 0.03))
                objects.shelf_contents(shelf, width, depth, 0.36 * level + 0.03, 0.33)
        elif roll < 0.8:  # a radiator, or an air conditioner
            foot = middle, 0.09, dice.pick([0.12, room.height - 0.7])
            wall.add(CUSHION, palette.white, foot, (width, 0.2, dice.between(0.3, 0.6)))
        elif roll < 0.87:  # coats and towels
            foot, size = (middle, 0.1, dice.between(0.7, 1.1)), (min(width, 0.7), 0.25, 0.9)
            objects.blob(wall, palette.cloth(), foot, size, 6)
        elif roll < 0.92:
            objects.lamp(wall, (middle, 0.13, dice.between(1.5, 1.9)), 0.25)
        else:
            objects.oddment(wall, (middle, 0.04, dice.between(1, 2.1)), dice.scale(0.15, 0.5))
        x += width + sparseness * dice.roll()


def _picture(wall: Part, middle: float, width: float) -> None:
    """A framed picture, a poster or a board: strong edges in colour, and next to none in depth."""
    dice, palette = wall.dice, wall.palette
    height = min(width * dice.scale(0.5, 1.5), 1.3)
    bottom, thickness = dice.between(1.35, 1.75) - height / 2, dice.scale(0.002, 0.06)
    border = dice.between(0.01, 0.07)
    wall.add(BOX, palette.oddment(), (middle, 0, bottom), (width, 2 * thickness, height))
    face = palette.picture(width) if dice.chance(0.8) else palette.oddment()
    size = width - 2 * border, 2 * thickness + 0.002, height - 2 * border
    wall.add(BOX, face, (middle, 0, bottom + border), size)


def _cover_floor(floor: Part, room: Room) -> None:
    dice, width, depth = floor.dice, room.length(0), room.length(1)
    for layer in range(dice.pick([0, 0, 1, 1, 2])):
        across, along = (min(dice.between(0.3, 0.7) * side, 4) for side in (width, depth))
        x, y = dice.between(0, width - across), dice.between(0, depth - along)
        rug, thickness = floor.palette.rug(), 0.006 * (layer + 1)
        if dice.chance(0.25):
            floor.add(CYLINDER, rug, (x + across / 2, y + along / 2, 0), (across, along, thickness))
        else:
            slab(floor, rug, (x, x + across), (y, y + along), (0, thickness))
    for _ in range(dice.pick([0, 0, 2, 8])):
        foot = width * dice.between(0.1, 0.9), depth * dice.between(0.1, 0.9), 0
        objects.oddment(floor, foot, dice.scale(0.15, 0.5), tilt=0.3)

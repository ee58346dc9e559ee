"""A whole scene from a seed: the building, its contents, and where camera and lamp are."""

from dataclasses import dataclass
from math import cos, sin

import numpy as np

from ..seeding import derive_seed
from .dice import Dice
from .furnishing import furnish
from .furniture import PIECES
from .plan import Area, Room, floor_plan
from .scene import Part, Scene, rotations
from .solids import seen_from
from .structure import build_structure
from .vectors import Vector
from .walls import build_shell

CLEARANCE = 0.2
"""No solid comes nearer to the camera than this many metres."""
_WALL_CLEARANCE = 0.4
_NEARBY = ("chair", "chair", "armchair", "plant", "lamp", "figure", "contraption", "heap")
_CAMERA_AXES = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
"""Right, down and forward, for a level camera that looks along y."""


@dataclass(frozen=True)
class View:
    """A scene in the camera's frame."""

    solids: np.ndarray
    materials: np.ndarray
    up: np.ndarray
    lamp: np.ndarray
    """The position of the light that casts shadows."""


def build_view(seed: int, panoramic: bool) -> View:
    scene = Scene(derive_seed("building", seed))
    dice, palette = scene.dice, scene.palette
    rooms = floor_plan(dice)
    home = rooms[0]
    by_opening = dice.chance(0.6 if home.kind == "corridor" else 0.2)
    x, y = _spot_by_opening(dice, home) if by_opening else _spot(dice, home)
    z = dice.between(1.2, 1.7) if dice.chance(0.85) else dice.between(0.6, 1.9)
    paint, floor = palette.wall(), palette.floor()
    for room in rooms:
        world = scene.origin(ambient=1.0 if room is home else dice.scale(0.3, 1.5))
        if dice.chance(0.5):
            paint = palette.wall()
        build_shell(world, room, paint, floor if dice.chance(0.7) else palette.floor())
        # Nothing is built on the camera's spot, but it may hover over low furniture.
        spot = Area(x - 0.35, y - 0.35, x + 0.35, y + 0.35)
        room.taken.append(spot)
        if room.steps < 2:
            build_structure(world, room, paint)
        if z > 1.2 and dice.chance(0.5):
            room.taken.remove(spot)
        if room is home and room.kind != "corridor":
            for _ in range(dice.count(0, 3)):
                _crowd_camera(world, home, x, y)
        furnish(world, room, (x, y))
    lamp = (*_spot(dice, home), dice.between(1.6, home.height - 0.4))
    position = np.array([x, y, z])
    turn = _heading(dice, home, x, y, panoramic)
    axes = _CAMERA_AXES @ rotations(np.array([turn]))[0].T
    solids = seen_from(scene.solids(), position, axes)
    solids = solids[np.searchsorted(solids["distance"], CLEARANCE) :]
    return View(solids, palette.table(), axes[:, 2], axes @ (lamp - position))


def _spot(dice: Dice, room: Room) -> tuple[float, float]:
    """A place away from the walls, more often near the middle."""
    x, y = (
        _WALL_CLEARANCE
        + (room.length(side) - 2 * _WALL_CLEARANCE) * (dice.roll() + dice.roll()) / 2
        for side in (0, 1)
    )
    return room.point(0, x, y)


def _spot_by_opening(dice: Dice, room: Room) -> tuple[float, float]:
    """A place with a view into the next room, if there is one."""
    gaps = [(side, gap) for side in range(4) for gap in room.openings[side] if gap.kind != "window"]
    if not gaps:
        return _spot(dice, room)
    side, gap = dice.pick(gaps)
    along = max(dice.between(gap.start - 1, gap.end + 1), _WALL_CLEARANCE)
    inward = dice.between(_WALL_CLEARANCE, min(2, room.length(side + 1) - _WALL_CLEARANCE))
    return room.point(side, min(along, room.length(side) - _WALL_CLEARANCE), inward)


def _crowd_camera(world: Part, room: Room, x: float, y: float) -> None:
    """Stand something close by and clear of the walls, for large jumps in depth."""
    dice = world.dice
    piece = PIECES[dice.pick(_NEARBY)]
    angle, distance = dice.angle(), dice.scale(0.75, 2.5)
    x, y = x + distance * cos(angle), y + distance * sin(angle)
    area = Area(x - 0.2, y - 0.2, x + 0.2, y + 0.2)
    if area.overlaps(room.area, -0.4) and room.claim(area):
        piece.build(world.at(x, y, yaw=dice.angle()), piece.width[0], piece.depth[0])


def _heading(dice: Dice, room: Room, x: float, y: float, panoramic: bool) -> Vector:
    """Yaw, pitch and roll: a tripod is nearly level, and a hand points into the room."""
    if panoramic:
        return dice.tumble(dice.pick([0, 0, 0.02, 0.06]))
    middle = room.point(0, room.length(0) / 2, room.length(1) / 2)
    yaw = float(np.arctan2(x - middle[0], middle[1] - y)) + dice.within(1.2)
    return yaw, dice.between(-0.5, 0.15), dice.within(0.08)

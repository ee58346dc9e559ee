"""Floor plans: rectangular rooms joined by openings, and the floor space left in each."""

from dataclasses import dataclass, field
from typing import NamedTuple

from .dice import Dice

WALL = 0.07
"""Each room has its own walls of this thickness, so two rooms are twice this apart."""


class Area(NamedTuple):
    west: float
    south: float
    east: float
    north: float

    @classmethod
    def around(cls, a: tuple[float, float], b: tuple[float, float]) -> "Area":
        return cls(min(a[0], b[0]), min(a[1], b[1]), max(a[0], b[0]), max(a[1], b[1]))

    def overlaps(self, other: "Area", margin: float = 0.0) -> bool:
        return (
            self.west < other.east + margin
            and other.west < self.east + margin
            and self.south < other.north + margin
            and other.south < self.north + margin
        )


class Opening(NamedTuple):
    """A gap in a wall, measured along it."""

    start: float
    end: float
    sill: float
    top: float
    kind: str
    """`door`, `doorway` (its other side), `passage` or `window`."""


@dataclass
class Room:
    """Sides 0 to 3 are south, east, north and west, each measured anticlockwise."""

    kind: str
    area: Area
    height: float
    steps: int
    """How many openings lie between it and the camera."""
    openings: tuple[list[Opening], ...] = field(default_factory=lambda: ([], [], [], []))
    taken: list[Area] = field(default_factory=list)

    def length(self, side: int) -> float:
        west, south, east, north = self.area
        return north - south if side % 2 else east - west

    def corner(self, side: int) -> tuple[float, float]:
        """Where a side starts."""
        west, south, east, north = self.area
        return ((west, south), (east, south), (east, north), (west, north))[side]

    def point(self, side: int, along: float, inward: float) -> tuple[float, float]:
        x, y = self.corner(side)
        dx, dy = ((1, 0), (0, 1), (-1, 0), (0, -1))[side]
        return x + dx * along - dy * inward, y + dy * along + dx * inward

    def strip(self, side: int, start: float, end: float, depth: float) -> Area:
        return Area.around(self.point(side, start, 0), self.point(side, end, depth))

    def is_blank(self, side: int, start: float, end: float, above: float = 0.0) -> bool:
        """Whether this stretch of wall exists and has no opening higher than `above`."""
        return (0 <= start < end <= self.length(side)) and not any(
            gap.start - 0.1 < end and start < gap.end + 0.1 and gap.top > above
            for gap in self.openings[side]
        )

    def is_free(self, area: Area) -> bool:
        return not any(map(area.overlaps, self.taken))

    def claim(self, area: Area) -> bool:
        """Take this floor space if it is free."""
        if not self.is_free(area):
            return False
        self.taken.append(area)
        return True


# The ranges of width, length and height.
_SIZES = {
    "bedroom": ((2.8, 5), (3.2, 6.5), (2.3, 3.3)),
    "lounge": ((3.2, 6.5), (4, 9), (2.4, 3.8)),
    "kitchen": ((2.4, 5), (3.2, 7), (2.3, 3.2)),
    "office": ((2.6, 7), (3.5, 10), (2.5, 4)),
    "store": ((1.6, 3.5), (2.2, 5), (2.3, 3.2)),
    "corridor": ((1.2, 3), (6, 30), (2.3, 3.4)),
    "hall": ((6, 13), (8, 20), (2.8, 6.5)),
}
_KINDS = (*_SIZES, "bedroom", "lounge", "lounge", "office", "office", "corridor")


def floor_plan(dice: Dice) -> list[Room]:
    """The camera's room first, then those that it leads to."""
    kind, width, length, height = _dimensions(dice)
    rooms = [Room(kind, Area(0, 0, length, width), height, steps=0)]
    wanted = dice.count(2, 5) + 2 * (kind == "corridor")
    for _ in range(4 * wanted):
        parent = rooms[0] if dice.chance(0.7) else dice.pick(rooms)
        if len(rooms) < wanted:
            _annex(dice, rooms, parent)
    for room in rooms:
        for side in range(4):
            if room.steps < 2 and dice.chance(0.15 if room.kind == "corridor" else 0.5):
                _cut_windows(dice, room, side, rooms)
    return rooms


def _dimensions(dice: Dice) -> tuple[str, float, float, float]:
    kind = dice.pick(_KINDS)
    width, length, height = (dice.scale(*limits) for limits in _SIZES[kind])
    return kind, width, length, height


def _annex(dice: Dice, rooms: list[Room], parent: Room) -> None:
    """Add a room behind one of the parent's walls, if there is space."""
    kind, along, away, height = _dimensions(dice)
    if dice.chance(0.5):
        along, away = away, along
    side = dice.count(0, 3)
    widest = min(along, parent.length(side))
    height = parent.height if dice.chance(0.6) else height
    top = min(height, parent.height)
    is_door = dice.chance(0.55)
    if is_door:
        width, top = min(dice.scale(0.75, 1.3), widest - 0.2), dice.between(1.95, 2.2)
    else:
        width = min(dice.between(0.4, 1.3), 0.99) * widest
        top -= dice.pick([0, dice.between(0.1, 0.4)])
    start = dice.between(0, parent.length(side) - width)
    before = dice.between(0, along - width)
    area = Area.around(
        parent.point(side, start - before, -2 * WALL),
        parent.point(side, start - before + along, -2 * WALL - away),
    )
    if any(area.overlaps(room.area, 1.99 * WALL) for room in rooms):
        return
    room = Room(kind, area, height, parent.steps + 1)
    sill = 0.0 if is_door or dice.chance(0.85) else dice.between(0.8, 1.1)
    near, far = ("door", "doorway") if is_door else ("passage", "passage")
    for owner, wall, offset, name in (
        (parent, side, start, near),
        (room, (side + 2) % 4, along - before - width, far),
    ):
        owner.openings[wall].append(Opening(offset, offset + width, sill, top, name))
        owner.taken.append(owner.strip(wall, offset, offset + width, 0.6))
    rooms.append(room)


def _cut_windows(dice: Dice, room: Room, side: int, rooms: list[Room]) -> None:
    width = dice.scale(0.7, 2.6)
    sill, top = dice.pick([0.1, 0.6, 0.85, 1.1]), room.height - dice.between(0.2, 0.6)
    start, spacing = dice.between(0.3, 1.5), width + dice.scale(0.3, 3)
    for _ in range(dice.count(1, 4)):
        outside = room.strip(side, start, start + width, -0.6)
        if room.is_blank(side, start, start + width) and not any(
            outside.overlaps(other.area) for other in rooms if other is not room
        ):
            room.openings[side].append(Opening(start, start + width, sill, top, "window"))
        start += spacing

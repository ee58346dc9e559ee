"""Collecting solids. The world has x and y on the floor and z up, in metres."""

import math
from array import array

import numpy as np

from .dice import Dice
from .materials import Palette
from .solids import CYLINDER, SOLID
from .vectors import Vector

UPRIGHT = (0.0, 0.0, 0.0)


def rotations(turns: np.ndarray) -> np.ndarray:
    """N×3 yaw, pitch and roll to N×3×3: roll about y, then pitch about x, then yaw about z."""
    (ca, cb, cc), (sa, sb, sc) = np.cos(turns.T), np.sin(turns.T)
    rows = [
        [ca * cc - sa * sb * sc, -sa * cb, ca * sc + sa * sb * cc],
        [sa * cc + ca * sb * sc, ca * cb, sa * sc - ca * sb * cc],
        [-cb * sc, sb, cb * cc],
    ]
    return np.array(rows).transpose(2, 0, 1)


class Scene:
    """Solids are noted as plain numbers, and all are moved into the world at once."""

    def __init__(self, seed: int) -> None:
        self.dice = Dice(seed)
        self.palette = Palette(self.dice)
        self.poses: list[np.ndarray] = []
        self.numbers = array("d")

    def origin(self, ambient: float = 1.0) -> "Part":
        return Part(self, np.eye(4), ambient)

    def solids(self) -> np.ndarray:
        rows = np.array(self.numbers).reshape(-1, 14)
        shape, material, part, taper, ambient = rows[:, :5].T
        foot, size, turn = rows[:, 5:8], rows[:, 8:11], rows[:, 11:]
        poses = np.array(self.poses)[part.astype(int)]
        centre = foot + size * (0, 0, 0.5)
        solids = np.zeros(len(rows), SOLID)
        solids["shape"], solids["material"] = shape, material
        solids["taper"], solids["ambient"], solids["half"] = taper, ambient, size / 2
        solids["centre"] = np.einsum("nij,nj->ni", poses[:, :3, :3], centre) + poses[:, :3, 3]
        solids["axes"] = (poses[:, :3, :3] @ rotations(turn)).transpose(0, 2, 1)
        return solids[size.min(axis=1) > 1e-4]


class Part:
    """A local frame to build in. Furniture stands on its origin, with its front towards +y."""

    def __init__(self, scene: Scene, pose: np.ndarray, ambient: float) -> None:
        self.scene, self.dice, self.palette = scene, scene.dice, scene.palette
        self._pose, self._ambient, self._index = pose, ambient, len(scene.poses)
        scene.poses.append(pose)

    def at(self, x: float, y: float, z: float = 0, yaw: float = 0, pitch: float = 0) -> "Part":
        ca, sa, cb, sb = math.cos(yaw), math.sin(yaw), math.cos(pitch), math.sin(pitch)
        step = (ca, -sa * cb, sa * sb, x, sa, ca * cb, -ca * sb, y, 0, sb, cb, z, 0, 0, 0, 1)
        return Part(self.scene, self._pose.dot(np.array(step, float).reshape(4, 4)), self._ambient)

    def add(
        self,
        shape: int,
        material: int,
        foot: Vector,
        size: Vector,
        turn: Vector = UPRIGHT,
        taper: float = 1.0,
    ) -> None:
        """A solid that stands on `foot`, and is then turned about its centre."""
        self.scene.numbers.fromlist(
            [shape, material, self._index, taper, self._ambient, *foot, *size, *turn]
        )

    def rod(self, material: int, start: Vector, end: Vector, thickness: float) -> None:
        x, y, z = end[0] - start[0], end[1] - start[1], end[2] - start[2]
        length = math.hypot(x, y, z)
        foot = start[0] + x / 2, start[1] + y / 2, start[2] + (z - length) / 2
        turn = math.atan2(y, x), 0.0, math.atan2(math.hypot(x, y), z)
        self.add(CYLINDER, material, foot, (thickness, thickness, length), turn)

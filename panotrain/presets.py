"""YAML files that come with the package and go by name, such as recipes and sweeps."""

from dataclasses import dataclass
from pathlib import Path

from panosynth.errors import UserError, unknown_name


@dataclass(frozen=True)
class Presets:
    kind: str
    folder: Path

    def names(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("*.yaml"))

    def locate(self, given: str | Path, beside: Path = Path()) -> Path:
        """A preset's file, or a user's own in the folder `beside`. A `Path` is never a name."""
        if isinstance(given, str) and given.lower() in self.names():
            return self.folder / f"{given.lower()}.yaml"
        path = beside / Path(given).expanduser()
        if not (Path(given).suffix or path.is_file()):
            raise UserError(f"{unknown_name(self.kind, str(given), self.names())} Or give a file.")
        return path

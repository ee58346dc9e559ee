"""The form of an entry in `datasets.yaml`, and of a user's own dataset file."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, PositiveFloat, model_validator

from ..config import Settings
from ..images.encoding import Encoding
from .options import GivenIntrinsics, Size
from .templates import FIELD, Template

ROLES = RGB, DEPTH, SPARSE, INTRINSICS = "rgb", "depth", "sparse", "intrinsics"
"""What a file can be to its sample."""


def _listed(value: Any) -> Any:
    """One value stands for a list of one, and a list may take in others by YAML's `*anchor`."""
    if not isinstance(value, list | tuple):
        return [value]
    return [each for item in value for each in (item if isinstance(item, list) else [item])]


Texts = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class Layout(Settings):
    """One arrangement of files. Each joins the colour file whose fields agree with its own."""

    rgb: Texts = Field(min_length=1)
    depth: Texts = ()
    sparse: Texts = ()
    intrinsics: Texts = ()
    intrinsics_key: str = ""
    """The line to read in a file that describes several cameras."""
    id: str | None = None
    """By default the colour template's fields, joined by slashes."""
    scene: str | None = None
    """By default the field `scene`, if there is one."""
    split: str | None = None
    """By default the field `split`, if there is one, and otherwise the entry's rule."""
    encoding: Encoding | None = None
    """In place of the entry's."""

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        if not (self.depth or self.sparse):
            raise ValueError("give a `depth` template, a `sparse` template or both")
        derived = (self.intrinsics_key, self.id or "", self.scene or "", self.split or "")
        for text in derived:  # These become format strings, which must not reach past the fields.
            if set(FIELD.sub("", text)) & set("{}"):
                raise ValueError(f"{text} has a brace that is not around a field's name")
        for colour in self.rgb:
            if not (known := set(FIELD.findall(colour))):
                raise ValueError(f"{colour} needs a field that tells samples apart, like {{name}}")
            for text in (self.rgb[0], *self.depth, *self.sparse, *self.intrinsics, *derived):
                if unknown := set(FIELD.findall(text)) - known:
                    raise ValueError(f"{text} uses the field {min(unknown)}, which {colour} lacks")
        return self


class Crop(Settings):
    """Centred across the frame, and taken before resizing."""

    size: Size | None = None
    share: float = Field(default=1, gt=0, le=1)
    """Of each side, for frames of any size."""
    keep: Literal["centre", "bottom"] = "centre"


class Entry(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    about: str = ""
    url: str = ""
    advice: str = ""
    """Shown when nothing is found."""

    layouts: Annotated[tuple[Layout, ...], BeforeValidator(_listed)] = ()
    """Without any, files are paired by the words in their names, as for `folder`."""
    fields: dict[str, str] = Field(default_factory=dict)
    """A regular expression for each field that may not be any text."""
    skip: Texts = ()
    """Templates of folders to pass over, on disk and in lists, and of files to drop from lists."""
    spare_colour: bool = False
    """Colour without depth is normal, and not worth naming."""

    encoding: Encoding = Field(default_factory=Encoding)
    sparse_is_raster: bool = False
    """The sensor's map is a small image, to be resized as dense depth is."""
    camera: Literal["equirectangular", "pinhole"] | None = None
    """By default pinhole if there are intrinsics."""
    intrinsics: GivenIntrinsics | None = None
    intrinsics_size: Size | None = None
    """The size at which `intrinsics` hold. By default that of the colour files."""
    crop: Crop | None = None
    size: Size | None = None
    """By default that of the files."""
    max_depth: PositiveFloat | None = None
    patterns: Texts = ("measured",)
    """Those to store unless others are asked for."""

    scenes: dict[str, str] = Field(default_factory=dict)
    """Other names of scenes, each with the name that all datasets share."""
    splits: dict[str, Texts] = Field(default_factory=dict)
    """Each split's scenes, as shell patterns. Other scenes are for training."""
    expected: dict[str, int] = Field(default_factory=dict)
    """Each split's samples in the published splits."""

    @property
    def default_size(self) -> tuple[int, int] | None:
        return self.size or (self.crop.size if self.crop else None)

    @model_validator(mode="after")
    def _check_templates(self) -> Self:
        texts = [text for each in self.layouts for role in ROLES for text in getattr(each, role)]
        for text in (*texts, *self.skip):
            Template(text, self.fields)
        return self

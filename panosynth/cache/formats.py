"""The storage formats, by the name that `--format` takes."""

from .hdf5 import Hdf5
from .storage import Storage
from .zarr3 import Zarr3

FORMATS: dict[str, type[Storage]] = {"hdf5": Hdf5, "zarr": Zarr3}

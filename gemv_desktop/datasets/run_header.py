"""What a run's file says of itself, without its values being read."""

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from gemv_desktop.errors import UserError


class NotARun(UserError):
    """A readable file that holds no time series, such as a mask or an anatomical scan."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} holds no time series. Save the run as one image, or one array of volumes × voxels.")


class Format(StrEnum):
    NIFTI = "NIfTI"
    GIFTI = "GIFTI"
    CIFTI = "CIFTI"
    HDF5 = "HDF5"  # MATLAB's version 7.3 too
    NPY = "NumPy"
    NPZ = "NumPy archive"
    MAT = "MATLAB"


@dataclass(frozen=True)
class RunHeader:
    paths: tuple[Path, ...]  # one file, or the left and right hemispheres
    format: Format
    volumes: int
    shape: tuple[int, ...]  # of one volume: (x, y, z), the vertices (left, right), or (columns,)
    affine: tuple[float, ...] = ()  # a grid's 4 × 4, row by row
    tr: float | None = None  # seconds
    start_time: float | None = None  # seconds into each volume to which its slices were aligned
    dummy_volumes: int = 0  # stored, but from before the signal had settled
    motion: Path | None = None  # confounds or motion parameters
    key: str = ""  # the array's name within its file
    transposed: bool = False  # stored as (columns, volumes)
    plain_hdf5: bool = False  # neither chunked nor compressed, so any columns can be read where they lie
    repeats: int = 1  # presentations that the file keeps beside their mean

    @property
    def path(self) -> Path:
        return self.paths[0]

    @property
    def is_array(self) -> bool:
        """Bare numbers, which say neither where the columns lie nor which axis is time."""
        return self.format not in (Format.NIFTI, Format.GIFTI, Format.CIFTI)

    @property
    def extent(self) -> str:
        if self.format is Format.NIFTI:
            return f"a grid of {' × '.join(map(str, self.shape))}"
        return f"{' + '.join(f'{size:,}' for size in self.shape)} {'voxels' if self.is_array else 'vertices'}"

    def turned(self) -> "RunHeader":
        """The same array with time on its other axis."""
        return replace(self, volumes=self.shape[0], shape=(self.volumes,), transposed=not self.transposed)

    def with_columns(self, columns: int) -> "RunHeader":
        """Turned, if only then the array has this many columns."""
        return self.turned() if self.is_array and self.volumes == columns != self.shape[0] else self

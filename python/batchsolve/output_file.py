"""Opens an output for reading, beside any other handle on it and while a job writes it."""

import io
import os
from collections.abc import Iterator
from typing import Any

import h5py

_DEEPEST_NESTING = 8


class _Reader(io.RawIOBase):
    """HDF5 shares one handle among all who open a file by name, and refuses those who differ in
    locking. Through this it takes no lock and shares nothing. It keeps no buffer that could go
    stale, and no position that a forked process would move."""

    def __init__(self, path: str) -> None:
        self._file, self._position = io.FileIO(path), 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        ends = {os.SEEK_SET: 0, os.SEEK_CUR: self._position}
        self._position = offset + ends.get(whence, os.fstat(self._file.fileno()).st_size)
        return self._position

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        room, done = memoryview(buffer).cast("B"), 0
        while done < len(room) and (
            got := os.preadv(self._file.fileno(), [room[done:]], self._position + done)
        ):
            done += got
        self._position += done
        return done

    def close(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()


def _needs_other_files(file: h5py.File) -> bool:
    for name in file:
        if not isinstance(file.get(name, getlink=True), h5py.HardLink):
            return True
        if isinstance(node := file[name], h5py.Dataset) and (node.is_virtual or node.external):
            return True
    return False


def open_output(path: str | os.PathLike[str]) -> h5py.File:
    """A file that leads to others, as when outputs were joined by hand, is opened by its name."""
    file = h5py.File(_Reader(os.fspath(path)), "r")
    if not _needs_other_files(file):
        return file
    file.close()
    try:
        return h5py.File(path, "r")
    except OSError:  # the file system has no locks, or another handle takes none
        return h5py.File(path, "r", locking=False)


def _places(parent: str, name: str) -> Iterator[str]:
    """Where HDF5 looks for a virtual source, in its order."""
    if name == ".":
        yield parent
        return
    if os.path.isabs(name):
        yield name
        name = os.path.basename(name)
    folder = os.path.dirname(os.path.abspath(parent))
    for prefix in filter(None, os.environ.get("HDF5_VDS_PREFIX", "").split(":")):
        yield os.path.join(prefix.replace("${ORIGIN}", folder), name)
    yield from (os.path.join(folder, name), name)


def _check_source(parent: str, name: str, path: str, depth: int) -> None:
    place = next(filter(os.path.exists, _places(parent, name.replace("%%", "%"))), None)
    if place is None:
        raise ValueError(f"its virtual source {name} is missing")
    with open_output(place) as file:
        source = file.get(path.replace("%%", "%"))
        if not isinstance(source, h5py.Dataset):
            raise ValueError(f"its virtual source {name} has no dataset {path}")
        check_whole(source, depth + 1)


def check_whole(dataset: h5py.Dataset, depth: int = 0) -> None:
    """Refuses a virtual dataset with a gap, which HDF5 would read as zeros, and so as `ok`."""
    if not dataset.is_virtual:
        return
    sources = dataset.virtual_sources()
    if depth == _DEEPEST_NESTING:
        raise ValueError("its virtual sources lead in a circle")
    if sum(source.vspace.get_select_npoints() for source in sources) < dataset.size:
        raise ValueError("it is virtual, and some of it has no source")
    # HDF5 keeps a source open once it has read from it, and would read one that it cannot open as
    # zeros. Each is opened here right after, so running out of descriptors raises an error.
    for source in sources:
        if source.vspace.get_select_npoints():
            dataset[source.vspace.get_select_bounds()[0]]
        _check_source(dataset.file.filename, source.file_name, source.dset_name, depth)

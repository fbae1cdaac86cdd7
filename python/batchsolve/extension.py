"""Finds and loads the extension module, which holds the solvers. Its source is in src/python."""

import functools
import importlib.util
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

from .version import VERSION

_NAME = "batchsolve_python"


class NativePlan(Protocol):
    """The extension's `Plan(operation, options)`, which holds one bsv_plan."""

    def inputs(self) -> dict[str, bool]:
        """Returns the name of each input, and whether it is optional."""

    def axes(self) -> dict[str, str]:
        """Returns what the axes of each result's items run over, as words, after `bind`."""

    def bind_pattern(self, of_b: bool, m: int, n: int, indptr: bytes, indices: bytes, /) -> None:
        """Makes A or B sparse. The two lists are in int32."""

    def bind(
        self,
        export: Callable[[Any], object],
        empty: tuple[Callable[[tuple[int, ...]], Any], ...],
        inputs: tuple[Any, ...],
        stream: int,
        wait: bool,
        /,
    ) -> tuple[dict[str, Any], int, float, Any]:
        """Binds the inputs, and new results from `empty`. A sweep is a dictionary of its parts,
        and a last dictionary may hold the options that are arrays.

        Returns the results, how many of the first are the main ones, a rough count of flops, and
        the workspace or None.
        """

    def run(self) -> tuple[str, str, int, bool, bool]:
        """Returns the method, the device, the retries, whether an item may have failed, and
        whether the plan holds pivots that it took from an item."""

    def release(self) -> int:
        """Lets go of the arrays, and returns about how many bytes the plan still holds."""

    def interrupt(self) -> None:
        """Ends a run in another thread. The plan cannot be used again."""


def _folders() -> Iterator[Path]:
    """The package of a wheel, the prefix that holds this package, and this checkout's build."""
    if library := os.environ.get("BATCHSOLVE_LIBRARY"):
        yield Path(library).parent
    package = Path(__file__).resolve().parent
    yield from (package / each for each in (".", "../../../../lib", "../../../../lib64"))
    yield package / "../../build"


def _nvidia_folders() -> list[str]:
    """Where NVIDIA's wheels have their libraries, such as nvidia/cu13/lib or nvidia/cublas/lib."""
    wheels = importlib.util.find_spec("nvidia")
    roots = wheels.submodule_search_locations if wheels else None
    return [str(folder) for root in roots or () for folder in sorted(Path(root).glob("cu*/lib"))]


@functools.cache
def extension() -> ModuleType:
    """It is loaded at the first call that solves, so the functions for files work without it."""
    paths = (folder / f"{_NAME}.abi3.so" for folder in _folders())
    path = next(filter(Path.exists, paths), None)
    spec = importlib.util.spec_from_file_location(_NAME, path) if path else None
    if not spec:
        raise OSError(
            "this batchsolve package has no solvers; install it with `pip install .` at the root "
            "of its source, or build batchsolve where Python's headers are installed"
        )
    module = importlib.util.module_from_spec(spec)
    if module.version != VERSION:
        raise OSError(f"{path} is from batchsolve {module.version}, and this package is {VERSION}")
    module.prefer_folders(os.fsencode(":".join(_nvidia_folders())))
    return module

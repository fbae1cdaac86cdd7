"""Runs the batchsolve program, which is installed apart from this package."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from .solution import FailedItemsWarning

Name = str | os.PathLike[str]
_USAGE, _BAD_ITEMS, _STOPPED = 2, 3, 75
_ERROR, _WARNING = "batchsolve: error: ", "batchsolve: warning: "
# What stands between the numbers of a tuple, where that is no comma.
_SEPARATORS = {"subset": ":", "items": ":", "histogram": ":", "grid": "x"}


def _program() -> str:
    """The one that BATCHSOLVE names, that of this package's prefix or checkout, or the PATH's."""
    package = Path(__file__).resolve().parent
    beside = [f"{package}/{folder}/batchsolve" for folder in ("../../../../bin", "../../build")]
    named = os.environ.get("BATCHSOLVE")
    for candidate in [named] if named else [*beside, "batchsolve"]:
        if found := shutil.which(candidate):
            return os.path.abspath(found)
    raise FileNotFoundError(
        f"the program {named or 'batchsolve'} was not found; pip does not install it, so build it, "
        "and put it on the PATH or name it in the variable BATCHSOLVE"
    )


def _text(name: str, value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, slice | range) and name in ("subset", "items"):
        if value.step not in (None, 1):
            raise ValueError(f"{name} takes no step")
        value = value.start, value.stop
    if isinstance(value, slice):
        raise TypeError(f"{name} takes no slice")
    if isinstance(value, Iterable):
        if name not in _SEPARATORS and name not in ("rows", "gpus", "mean-over", "sum-over"):
            raise TypeError(f"{name} takes one value here; store an array, and give its path")
        parts = ("" if each is None else str(each) for each in value)
        return _SEPARATORS.get(name, ",").join(parts)
    return str(value).strip("()")  # which a complex number has around it


def _flags(options: dict[str, Any]) -> list[str]:
    flags = []
    for keyword, value in options.items():
        name = keyword.replace("_", "-")
        if getattr(value, "ndim", None) == 0:
            value = value.item()
        if value is True:
            flags.append(f"--{name}")
        elif value is not None and value is not False:
            flags.append(f"--{name}={_text(name, value)}")
    return flags


def _listing(files: Iterable[Name]) -> bytes:
    names = [os.fspath(name) for name in files]
    if not names:
        raise ValueError("the list of files is empty")
    if any("\n" in name or "\r" in name for name in names):
        raise ValueError("the name of a file in a list cannot have a line break")
    return b"".join(b'"' + os.fsencode(name) + b'"\n' for name in names)


def _summary(done: subprocess.CompletedProcess[str]) -> dict[str, Any]:
    lines = done.stderr.splitlines()
    if done.returncode not in (0, _BAD_ITEMS, _STOPPED) or "{" not in done.stdout:
        messages = [line.removeprefix(_ERROR) for line in lines if line.startswith(_ERROR)]
        kind = ValueError if done.returncode == _USAGE and messages else RuntimeError
        raise kind("\n".join(messages or [f"exit code {done.returncode}", *lines]))
    summary: dict[str, Any] = json.JSONDecoder().raw_decode(done.stdout, done.stdout.index("{"))[0]
    for line in lines:
        if line.startswith(_WARNING):
            warnings.warn(line.removeprefix(_WARNING), RuntimeWarning, stacklevel=3)
    if done.returncode == _BAD_ITEMS:
        counts = summary.get("status_counts", "see the summary")
        warnings.warn(f"some results are not ok: {counts}", FailedItemsWarning, stacklevel=3)
    if done.returncode == _STOPPED:
        message = f"the job stopped with {summary['pending']} items pending"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return summary | {"exit_code": done.returncode}


def run(
    operation: str,
    input: Name | Iterable[Name],
    output: Name,
    *,
    ranks: int = 1,
    launcher: Sequence[str] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Runs `batchsolve OPERATION INPUT OUTPUT`, and returns its JSON summary with its `exit_code`.

    `operation` may also be "merge", "redo" or "verify". `input` is a file, a pattern or a list of
    files. Each keyword is an option of the program. Several `ranks` are started by mpirun, or by a
    `launcher` such as `["srun", "--mpi=pmix"]`.

    Bad usage or input raises ValueError, and a run that fails RuntimeError. Failed items give a
    FailedItemsWarning.
    """
    if ranks < 1:
        raise ValueError(f"ranks is {ranks}; expected at least 1")
    start = [*(launcher or ["mpirun"])] if launcher or ranks > 1 else []
    if ranks > 1:
        start += ["-n", str(ranks)]
    with contextlib.ExitStack() as stack:
        if isinstance(input, str | os.PathLike):
            source = os.fspath(input)
        else:  # beside the output, as a launcher's first rank may be on another node
            folder = Path(output).absolute().parent
            listing = stack.enter_context(tempfile.NamedTemporaryFile(prefix=".files-", dir=folder))
            listing.write(_listing(input))
            listing.flush()
            source = f"@{listing.name}"
        files = [os.fspath(output), source] if operation == "merge" else [source, os.fspath(output)]
        done = subprocess.run(
            [*start, _program(), operation, "--json", "--quiet", *_flags(options), "--", *files],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    return _summary(done)

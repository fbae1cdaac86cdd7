"""Turns a caller's value into a NumPy array of numbers, and refuses what would lose its meaning."""

import sys
from types import ModuleType
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray


def refuse_derivatives(name: str, tensor: Any, torch: ModuleType) -> None:
    if tensor.requires_grad and torch.is_grad_enabled():
        raise ValueError(f"{name} requires a gradient, and batchsolve gives none; detach it")
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        raise ValueError(f"{name} has a tangent, and batchsolve gives no derivative; detach it")


def _refuse_what_is_dropped(name: str, value: Any) -> None:
    """Converting to an array drops masks and derivatives without a word, also within lists."""
    if isinstance(value, list | tuple):
        if not set(map(type, value)) <= {int, float, complex}:
            for part in value:
                _refuse_what_is_dropped(name, part)
    elif np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries; fill them, say with NaN")
    elif (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        refuse_derivatives(name, value, torch)


def numbers(name: str, value: Any) -> NDArray[Any]:
    _refuse_what_is_dropped(name, value)
    # A netCDF4 variable, for one, shows its mask only once it is converted.
    try:
        converted = np.asanyarray(value.toarray() if scipy.sparse.issparse(value) else value)
    except ValueError as error:
        if not isinstance(value, list | tuple):
            raise
        raise ValueError(
            f"the members of {name} differ in shape; for matrices of different sizes, give "
            "ragged=True"
        ) from error
    _refuse_what_is_dropped(name, converted)
    array = np.asarray(converted)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"{name} holds {array.dtype}; expected numbers")
    return array.astype(np.float64) if array.dtype.kind == "b" else array

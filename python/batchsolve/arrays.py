"""The libraries whose arrays are solved where they lie: NumPy, CuPy and PyTorch.

The extension reads every array through DLPack. This file adds what DLPack leaves to each library,
which is how to allocate and which stream is current. It imports no GPU package.
"""

import functools
import operator
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .conversion import numbers, refuse_derivatives

# In the order of bsv_type.
TYPES = ("float32", "float64", "complex64", "complex128", "int32", "uint8", "int64")
IS_DOUBLE, IS_COMPLEX = 1, 2  # the bits of an index of one of the first four


@dataclass(frozen=True, eq=False, slots=True)
class Library:
    """One library on one device."""

    place: str  # for messages
    take: Callable[[str, Any], Any]  # checks an operand, and returns it as an array
    type_of: Callable[[Any], int]  # the index in TYPES in which a dtype is solved
    convert: Callable[[Any, int], Any]  # to one of TYPES; a copy only if DLPack needs one
    strides: Callable[[Any], Sequence[int]]
    export: Callable[[Any], object]  # an array's DLPack capsule
    empty: tuple[Callable[[tuple[int, ...]], Any], ...]  # a new array, for each of TYPES
    stream: Callable[[], int] | None  # the current cudaStream_t; None on the host
    to_numpy: Callable[[Any], NDArray[Any]]
    from_numpy: Callable[[NDArray[Any]], Any]


_DTYPES = tuple(map(np.dtype, TYPES))


@functools.cache
def _type_of_dtype(dtype: np.dtype[Any]) -> int:
    """Integers count as double precision."""
    is_double = dtype.kind not in "fc" or np.finfo(dtype).bits > 32
    return IS_DOUBLE * is_double + IS_COMPLEX * (dtype.kind == "c")


def _distinct(array: Any, strides: Sequence[int]) -> Any:
    """The array with each axis that only repeats cut down to a length of 1."""
    return array[(*(slice(None) if step else slice(0, 1) for step in strides), ...)]


def _has_whole_strides(array: Any) -> bool:
    return array.flags.c_contiguous or not any(step % array.itemsize for step in array.strides)


def _take_numpy(name: str, value: Any) -> Any:
    is_plain = type(value) is np.ndarray and value.dtype.kind in "fc"
    return value if is_plain else numbers(name, value)


def _convert_numpy(array: NDArray[Any], index: int) -> NDArray[Any]:
    if array.dtype != _DTYPES[index] or not (array.flags.aligned and _has_whole_strides(array)):
        distinct = np.array(_distinct(array, array.strides), _DTYPES[index], order="C")
        array = np.broadcast_to(distinct, array.shape)
    if array.flags.writeable:
        return array
    # NumPy before 2.1 exports no read-only array. Inputs are only read, so an alias can stand in.
    alias = array.__array_interface__ | {"data": (array.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=alias, owner=array))


NUMPY = Library(
    "the host",
    _take_numpy,
    _type_of_dtype,
    _convert_numpy,
    operator.attrgetter("strides"),
    np.ndarray.__dlpack__,
    tuple(functools.partial(np.empty, dtype=dtype) for dtype in _DTYPES),
    None,
    np.asarray,
    np.asarray,
)


@functools.cache
def _cupy_on(gpu: int) -> Library:
    cupy = sys.modules["cupy"]

    def on_its_gpu(function: Callable[..., Any], *arguments: Any) -> Any:
        if cupy.cuda.runtime.getDevice() == gpu:
            return function(*arguments)
        with cupy.cuda.Device(gpu):
            return function(*arguments)

    def convert(array: Any, index: int) -> Any:
        if array.dtype == _DTYPES[index] and _has_whole_strides(array):
            return array
        distinct = on_its_gpu(_distinct(array, array.strides).astype, _DTYPES[index], "C")
        return cupy.broadcast_to(distinct, array.shape)

    def empty(dtype: np.dtype[Any], shape: tuple[int, ...]) -> Any:
        return on_its_gpu(cupy.ndarray, shape, dtype)

    return Library(
        f"CuPy on GPU {gpu}",
        lambda _, value: value,
        _type_of_dtype,
        convert,
        operator.attrgetter("strides"),
        functools.partial(cupy.ndarray.__dlpack__, stream=-1),  # −1 asks for no synchronization
        tuple(functools.partial(empty, dtype) for dtype in _DTYPES),
        lambda: int(on_its_gpu(cupy.cuda.get_current_stream).ptr),
        lambda array: np.asarray(array.get()),
        functools.partial(on_its_gpu, cupy.asarray),
    )


@functools.cache
def _torch_on(device: Any) -> Library:
    torch = sys.modules["torch"]
    dtypes = [getattr(torch, name) for name in TYPES]
    is_known_device = device.type in ("cpu", "cuda")

    def take(name: str, tensor: Any) -> Any:
        if not is_known_device or tensor.layout is not torch.strided:
            raise TypeError(
                f"{name} must be a dense tensor on cpu or cuda; for sparse ones use Csr"
            )
        refuse_derivatives(name, tensor, torch)
        # These two flags change the meaning of the memory, and DLPack does not carry them.
        is_lazy = tensor.is_conj() or tensor.is_neg()
        return tensor.resolve_conj().resolve_neg() if is_lazy else tensor

    @functools.cache
    def type_of(dtype: Any) -> int:
        is_double = (
            not (dtype.is_floating_point or dtype.is_complex) or torch.finfo(dtype).bits > 32
        )
        return IS_DOUBLE * is_double + IS_COMPLEX * int(dtype.is_complex)

    def convert(tensor: Any, index: int) -> Any:
        if tensor.dtype is dtypes[index]:
            return tensor
        return _distinct(tensor, tensor.stride()).to(dtypes[index]).broadcast_to(tensor.shape)

    def allocator(dtype: Any) -> Callable[[tuple[int, ...]], Any]:
        """Copying a model's shape takes half as long as torch.empty, which reads more arguments."""
        model = functools.lru_cache(torch.empty((), dtype=dtype, device=device).expand)
        return lambda shape: torch.empty_like(model(shape))

    # The public torch.cuda.current_stream takes longer than the launch of a kernel.
    stream = torch._C._cuda_getCurrentRawStream if device.type == "cuda" else None
    return Library(
        f"PyTorch on {device}",
        take,
        type_of,
        convert,
        torch.Tensor.stride,
        torch.utils.dlpack.to_dlpack,
        tuple(map(allocator, dtypes)),
        functools.partial(stream, device.index) if stream else None,
        lambda tensor: np.asarray(tensor.cpu()),
        lambda array: torch.tensor(np.array(array), device=device),
    )


def library_of(value: Any) -> Library:
    """Any value that is no array of CuPy or PyTorch is converted by NumPy."""
    if type(value) is np.ndarray:
        return NUMPY
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        return _torch_on(value.device)
    if (cupy := sys.modules.get("cupy")) and isinstance(value, cupy.ndarray):
        return _cupy_on(value.device.id)
    return NUMPY

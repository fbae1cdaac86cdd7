"""What the library needs of NumPy's, CuPy's and PyTorch's arrays. It imports no GPU package."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

HOST = -1  # BSV_HOST


def _refuse_what_is_dropped(name: str, value: Any) -> None:
    """Converting to an array drops masks and derivatives without a word, also within lists."""
    if isinstance(value, list | tuple):
        if not set(map(type, value)) <= {int, float, complex}:
            for part in value:
                _refuse_what_is_dropped(name, part)
    elif np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries; fill them, say with NaN")
    elif (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        if value.requires_grad and torch.is_grad_enabled():
            raise ValueError(f"{name} requires a gradient, and batchsolve gives none; detach it")
        if torch.autograd.forward_ad.unpack_dual(value).tangent is not None:
            raise ValueError(f"{name} has a tangent, and batchsolve gives no derivative; detach it")


def numbers(name: str, value: Any) -> NDArray[Any]:
    _refuse_what_is_dropped(name, value)
    # A netCDF4 variable, for one, shows its mask only once it is converted.
    converted = np.asanyarray(value.toarray() if scipy.sparse.issparse(value) else value)
    _refuse_what_is_dropped(name, converted)
    array = np.asarray(converted)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"{name} holds {array.dtype}; expected numbers")
    return array.astype(np.float64) if array.dtype.kind == "b" else array


def _distinct(array: Any, strides: Sequence[int]) -> Any:
    """The array with each axis that only repeats cut down to a length of 1."""
    return array[(*(slice(None) if step else slice(0, 1) for step in strides), ...)]


class Arrays:
    """NumPy's, which is what any other value becomes."""

    def __init__(self, example: Any) -> None:
        self.place = "the host"

    def take(self, name: str, value: Any) -> Any:
        return numbers(name, value)

    def dtype(self, array: Any) -> np.dtype[Any]:
        dtype: np.dtype[Any] = array.dtype
        return dtype

    def converted(self, array: Any, dtype: np.dtype[Any]) -> Any:
        """In that type, with strides of whole elements. It is a copy only if `array` is not so
        already, and an axis that is broadcast stays so."""
        if array.dtype == dtype and not any(
            step % dtype.itemsize for step in (self.address(array), *array.strides)
        ):
            return array
        return np.broadcast_to(
            np.array(_distinct(array, array.strides), dtype, order="C"), array.shape
        )

    def strides(self, array: Any) -> list[int]:
        """In elements."""
        return [step // array.itemsize for step in array.strides]

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        return np.empty(shape, dtype)

    def address(self, array: Any) -> int:
        return int(array.ctypes.data)

    def where(self) -> int:
        return HOST

    def on_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array)


class CupyArrays(Arrays):
    def __init__(self, example: Any) -> None:
        self.module, self.device = sys.modules["cupy"], example.device
        self.place = f"CuPy on GPU {self.device.id}"

    def take(self, name: str, value: Any) -> Any:
        return value

    def converted(self, array: Any, dtype: np.dtype[Any]) -> Any:
        if array.dtype == dtype and not any(step % dtype.itemsize for step in array.strides):
            return array
        with self.device:
            distinct = _distinct(array, array.strides).astype(dtype, order="C")
            return self.module.broadcast_to(distinct, array.shape)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        with self.device:
            return self.module.empty(shape, dtype)

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def where(self) -> int:
        with self.device:
            return int(self.module.cuda.get_current_stream().ptr)

    def on_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.get())


class TorchArrays(Arrays):
    def __init__(self, example: Any) -> None:
        self.module, self.device = sys.modules["torch"], example.device
        self.place = f"PyTorch on {self.device}"

    def take(self, name: str, value: Any) -> Any:
        if self.device.type not in ("cpu", "cuda") or value.layout != self.module.strided:
            raise TypeError(
                f"{name} must be a dense tensor on cpu or cuda; for sparse ones use Csr"
            )
        _refuse_what_is_dropped(name, value)
        return value.resolve_conj().resolve_neg()

    def dtype(self, array: Any) -> np.dtype[Any]:
        if array.is_complex():
            return np.dtype(np.complex128 if array.element_size() == 16 else np.complex64)
        is_single = array.is_floating_point() and array.element_size() <= 4
        return np.dtype(np.float32 if is_single else np.float64)

    def converted(self, array: Any, dtype: np.dtype[Any]) -> Any:
        wanted = getattr(self.module, dtype.name)
        if array.dtype == wanted:
            return array
        return _distinct(array, array.stride()).to(wanted).broadcast_to(array.shape)

    def strides(self, array: Any) -> list[int]:
        return list(array.stride())

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        return self.module.empty(shape, dtype=getattr(self.module, dtype.name), device=self.device)

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def where(self) -> int:
        on_gpu = self.device.type == "cuda"
        return int(self.module.cuda.current_stream(self.device).cuda_stream) if on_gpu else HOST

    def on_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.cpu())


def _arrays_like(value: Any) -> Arrays:
    for package, name, arrays in [
        ("cupy", "ndarray", CupyArrays),
        ("torch", "Tensor", TorchArrays),
    ]:
        if isinstance(value, getattr(sys.modules.get(package), name, ())):
            return arrays(value)
    return Arrays(value)


def arrays_of(a: Any, b: Any) -> Arrays:
    """The one kind of both operands; `b` may be None."""
    arrays = _arrays_like(a)
    if b is not None and (other := _arrays_like(b)).place != arrays.place:
        raise TypeError(f"a belongs to {arrays.place} and b to {other.place}; move one of them")
    return arrays


def common_type(dtypes: list[np.dtype[Any]]) -> np.dtype[Any]:
    """One of the four that the library takes. Integers count as double."""
    is_double = any(each.kind not in "fc" or np.finfo(each).bits > 32 for each in dtypes)
    real = np.dtype(np.float64 if is_double else np.float32)
    return np.result_type(real, np.complex64) if any(each.kind == "c" for each in dtypes) else real

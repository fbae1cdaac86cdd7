"""cuDSS 1 by itself, as a baseline: it factors and solves a uniform batch, and checks nothing."""

import ctypes
import os
from typing import Any

import cupy

ANALYSIS, FACTORIZATION, SOLVE, BATCH_SIZE = 3, 4, 0x3F0, 18
FLOAT64, INT32 = 1, 10


def address(array: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.data.ptr)


class BareCudss:
    """`values` is (items, entries) and `b` is (items, rows), in float64 on the GPU."""

    def __init__(self, pattern: Any, values: Any, b: Any) -> None:
        self.library = ctypes.CDLL("libcudss.so.1", os.RTLD_LAZY)
        self.lists = [cupy.asarray(each, "int32") for each in (pattern.indptr, pattern.indices)]
        self.solution = cupy.empty_like(b)
        n, one, entries = map(ctypes.c_int64, (pattern.shape[0], 1, pattern.nnz))
        self.handle, self.config, self.data, *self.operands = (ctypes.c_void_p() for _ in range(6))
        a, x, sides = map(ctypes.byref, self.operands)
        self.call("Create", ctypes.byref(self.handle))
        self.call("ConfigCreate", ctypes.byref(self.config))
        self.call("DataCreate", self.handle, ctypes.byref(self.data))
        count = ctypes.byref(ctypes.c_int(len(b)))
        self.call("ConfigSet", self.config, BATCH_SIZE, count, ctypes.c_size_t(4))
        starts, columns = map(address, self.lists)
        arrays, types = (starts, None, columns, address(values)), (INT32, INT32, FLOAT64)
        self.call("MatrixCreateCsr", a, n, n, entries, *arrays, *types, 0, 0, 0)
        self.call("MatrixCreateDn", x, n, one, n, address(self.solution), FLOAT64, 0)
        self.call("MatrixCreateDn", sides, n, one, n, address(b), FLOAT64, 0)
        self.execute(ANALYSIS)

    def call(self, name: str, *arguments: Any) -> None:
        if status := self.library[f"cudss{name}"](*arguments):
            raise RuntimeError(f"cudss{name} failed with status {status}")

    def execute(self, phase: int) -> None:
        self.call("Execute", self.handle, phase, self.config, self.data, *self.operands)

    def __call__(self) -> None:
        self.execute(FACTORIZATION)
        self.execute(SOLVE)

    def close(self) -> None:
        for operand in self.operands:
            self.call("MatrixDestroy", operand)
        self.call("DataDestroy", self.handle, self.data)
        self.call("ConfigDestroy", self.config)
        self.call("Destroy", self.handle)

"""A plan of the C library, called through ctypes."""

import ctypes
import functools
import itertools
from ctypes import byref, c_char_p, c_int, c_int64, c_void_p

import numpy as np
from batchsolve.arrays import TYPES
from program import LIBRARY

HOST = -1


class Error(ctypes.Structure):
    _fields_ = (("code", c_int), ("message", ctypes.c_char * 2048))


@functools.cache
def library():
    return ctypes.CDLL(str(LIBRARY))


def call(name, *arguments):
    error = Error()
    if code := getattr(library(), f"bsv_plan_{name}")(*arguments, byref(error)):
        raise (ValueError if code == 2 else RuntimeError)(error.message.decode())


def address_of(array):
    return array.ctypes.data if isinstance(array, np.ndarray) else array.data.ptr


class CPlan:
    def __init__(self, operation, options=""):
        self.handle = c_void_p()
        call("create", byref(self.handle), operation.encode(), options.encode())

    def destroy(self):
        library().bsv_plan_destroy(self.handle)
        self.handle = c_void_p()

    __del__ = destroy

    def bind_memory(self, name, address, type_name, shape, strides):
        axes = c_int64 * len(shape)
        layout = TYPES.index(type_name), len(shape), axes(*shape), axes(*strides)
        call("bind", self.handle, name.encode(), c_void_p(address), *layout)

    def bind(self, **arrays):
        for name, array in arrays.items():
            strides = [step // array.itemsize for step in array.strides]
            self.bind_memory(name, address_of(array), array.dtype.name, array.shape, strides)

    def bind_pattern(self, shape, indptr, indices):
        lists = (np.int32(each).tobytes() for each in (indptr, indices))
        call("bind_pattern", self.handle, *map(c_int64, shape), *lists)

    def list_results(self):
        names, main_count = ctypes.POINTER(c_char_p)(), c_int()
        call("list_results", self.handle, byref(names), byref(main_count))
        listed = itertools.takewhile(bool, (names[index] for index in itertools.count()))
        return [name.decode() for name in listed], main_count.value

    def describe(self, name):
        kind, rank, shape = c_int(), c_int(), (c_int64 * 32)()
        call("describe", self.handle, name.encode(), byref(kind), byref(rank), shape)
        return tuple(shape[: rank.value]), TYPES[kind.value]

    def bind_new_results(self, xp):
        results = {name: xp.ones(*self.describe(name)) for name in self.list_results()[0]}
        self.bind(**results)
        return results

    def run(self, where=HOST):
        call("run", self.handle, c_void_p(where))

    def workspace(self):
        size = c_int64()
        call("workspace", self.handle, byref(size))
        return size.value

    def enqueue(self, stream, address, size):
        call("enqueue", self.handle, c_void_p(stream), c_void_p(address), c_int64(size))

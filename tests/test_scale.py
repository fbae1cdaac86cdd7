"""Large batches: offsets beyond 32 bits, and memory that does not grow."""

import os
import shutil

import h5py
import program
import pytest
from eigh_reference import assert_eigenpairs
from marks import every_device
from matrices import hermitian

MIB = 2**20
pytestmark = pytest.mark.skipif(program.SANITIZED, reason="sanitizers change time and memory")


def mostly_zeros(count, last):
    """A file with a hole: its zero matrices take no disk, and little time to solve."""
    with h5py.File("in.h5", "w") as file:
        dataset = file.create_dataset("A", (count, *last.shape[1:]), last.dtype, fill_time="never")
        dataset[-len(last) :] = last


@every_device
def test_over_four_gib_in_and_out(folder, device):
    if shutil.disk_usage(folder).free < 6 * 2**30:
        pytest.skip("it needs 6 GiB of disk")
    last = hermitian(3, 16, "complex128")
    mostly_zeros(2**32 // last[0].nbytes + 1000, last)
    try:
        done = program.run("eigh", "in.h5", "out.h5", "--device", device, ranks=2)
        assert done.returncode == 0, done.stderr
        with h5py.File("out.h5") as file:
            assert not file["status"][()].any()
            assert not file["eigenvalues"][:-3].any()
            tail = {name: file[name][-3:] for name in file}
    finally:
        for name in os.listdir():
            os.remove(name)
    assert_eigenpairs(last, program.Output({}, tail, {}, ""))


@every_device
def test_peak_memory_does_not_grow_with_the_batch(folder, device):
    """1 GiB against 10 GiB on a GPU, and a quarter of that on the CPU."""
    last, peaks = hermitian(1, 16, "complex128"), []
    for gibibytes in [1, 10] if device == "gpu" else [0.25, 2.5]:
        mostly_zeros(int(gibibytes * 2**30) // last.nbytes, last)
        peaks.append(
            program.peak_memory(
                "eigh", "in.h5", "out.h5", "--force", "--device", device, "--subset", "0:1"
            )
        )
    print(f"peak host memory on the {device}: {peaks[0] / MIB:.0f} and {peaks[1] / MIB:.0f} MiB")
    assert peaks[1] < 1.1 * peaks[0]
    assert peaks[1] < 2048 * MIB


@every_device
def test_the_memory_cap_holds(folder, device):
    mostly_zeros(50_000, hermitian(1, 16, "complex128"))
    flags = ["--device", device, "--subset", "0:1"]
    idle = program.peak_memory("eigh", "in.h5", "out.h5", "--force", *flags, "--items", ":1")
    assert (
        program.peak_memory("eigh", "in.h5", "out.h5", "--force", *flags, "--memory", "8M")
        < idle + (8 + 4) * MIB
    )  # and the threads' stacks
    assert program.peak_memory("eigh", "in.h5", "out.h5", "--force", *flags) > idle + 16 * MIB


def test_a_chunk_for_each_item_keeps_to_the_cap(folder):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("A", data=hermitian(60_000, 2, "float32"), chunks=(1, 2, 2))
    assert (
        program.peak_memory(
            "eigh", "in.h5", "out.h5", "--force", "--device", "cpu", "--memory", "16M"
        )
        < 100 * MIB
    )

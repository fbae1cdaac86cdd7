"""Ways in which matrices are stored, found and selected."""

import json
import os

import h5py
import numpy as np
import pytest
from eigh_reference import assert_eigenpairs
from hypothesis import given
from hypothesis import strategies as st
from matrices import hermitian
from program import NONFINITE, assert_refused, assert_same_bits, eigh, run, solve_file, write

CPU = ["--device", "cpu"]


@pytest.mark.parametrize(
    "storage",
    [
        {"chunks": (7, 2, 3)},
        {"chunks": (64, 4, 4), "compression": "gzip", "shuffle": True, "fletcher32": True},
        {"dtype": ">c16"},
        {"external": [("raw.bin", 0, h5py.h5f.UNLIMITED)]},
    ],
    ids=["chunked", "compressed", "big-endian", "external"],
)
def test_storage_does_not_change_the_results(folder, storage):
    a = hermitian(300, 4, "complex128")
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("A", data=a, **storage)
    assert_same_bits(solve_file("eigh", "in.h5", *CPU, "--memory", "100K"), eigh(a, *CPU))


@pytest.mark.parametrize(
    "members", [("real", "imag"), ("re", "im"), ("R", "I"), ("imag", "real"), ("Im", "Re")], ids=str
)
def test_complex_spellings(members):
    a = hermitian(5, 3, "complex64")
    stored = np.empty(a.shape, [(name, "f4") for name in members])
    for name in members:
        stored[name] = a.real if name[0] in "rR" else a.imag
    assert_same_bits(eigh(stored, *CPU), eigh(a, *CPU))


@pytest.mark.parametrize(
    ("stored", "flags", "computed"),
    [
        ("int8", [], "float64"),
        ("uint64", [], "float64"),
        ("float16", [], "float32"),
        ("int32", ["--precision", "single"], "float32"),
        ("float32", ["--precision", "double"], "float64"),
        ("complex64", ["--precision", "double"], "complex128"),
        ("complex128", ["--precision", "single"], "complex64"),
    ],
)
def test_types_and_precision(stored, flags, computed):
    a = hermitian(6, 5, "complex128") * 5
    a = (a if "complex" in stored else np.abs(a)).astype(stored)
    output = eigh(a, *CPU, *flags)
    assert output["eigenvectors"].dtype == computed
    assert_same_bits(output, eigh(a.astype(computed), *CPU))


def test_single_precision_rounding_is_still_hermitian_in_double():
    a = np.array([[1, 1], [1 + 2**-23, 2]], "float32")
    assert_eigenpairs(a, eigh(a, "--precision", "double"))


def test_items_outside_single_precision_are_flagged():
    a = hermitian(3, 4, "float64") * np.array([1e300, 1, 1e-300])[:, None, None]
    output = eigh(a, "--precision", "single", code=3)
    assert list(output["status"]) == [NONFINITE, 0, NONFINITE]
    for uplo, order in [("lower", "row"), ("upper", "column")]:
        flags = ["--precision", "single", "--uplo", uplo, "--order", order]
        assert eigh(np.tril(a[2]) + np.triu(a[1], 1), *flags, code=3)["status"] == NONFINITE
        assert np.array_equal(
            eigh(a[1], *flags)["eigenvalues"], eigh(a[1], *flags[:2])["eigenvalues"]
        )


def test_a_user_block_and_a_link_to_another_file(folder):
    a = hermitian(5, 3, "float64")
    with h5py.File("data.h5", "w", userblock_size=1024) as file:
        file["deep/H"] = a
    write("in.h5", padding=np.zeros(1000), A=h5py.ExternalLink("data.h5", "/deep/H"))
    assert_eigenpairs(a, solve_file("eigh", "in.h5"))


@pytest.mark.parametrize("kind", ["virtual", "external"])
def test_data_in_other_files_must_be_there_and_are_never_the_output(folder, kind):
    a = hermitian(4, 3, "float64")
    os.mkdir("data")
    with h5py.File("data/in.h5", "w") as file:
        if kind == "external":
            file.create_dataset("A", data=a, external=[("data/part", 0, h5py.h5f.UNLIMITED)])
        else:
            write("data/part", H=a[2:])
            file["own"] = a[:2]
            layout = h5py.VirtualLayout(a.shape, a.dtype)
            layout[:2] = h5py.VirtualSource(".", "own", (2, 3, 3))
            layout[2:] = h5py.VirtualSource("part", "H", (2, 3, 3))
            file.create_virtual_dataset("A", layout)
    assert_eigenpairs(a, solve_file("eigh", "data/in.h5"))
    assert_refused(run("eigh", "data/in.h5", "data/part", "--force"), "is the input")
    os.truncate("data/part", 100)
    assert_refused(run("eigh", "data/in.h5", "out.h5"), "/A", "part", kind)


def test_finding_the_operand(folder):
    a, other = hermitian(2, 3, "float64"), hermitian(2, 3, "float64", seed=1)
    write("lower.h5", a=a, z=other)
    write(
        "only.h5",
        **{"model/H": a, "alias": h5py.SoftLink("/model/H"), "k": np.zeros(3), "title": "text"},
    )
    write("two: files.h5", **{"t=0:1": a, "z": other})
    assert_eigenpairs(a, solve_file("eigh", "lower.h5"))
    assert_eigenpairs(other, solve_file("eigh", "lower.h5", "--a", "z"))
    assert_eigenpairs(a, solve_file("eigh", "two: files.h5", "--a", "/t=0:1"))
    assert_eigenpairs(other, solve_file("eigh", "only.h5", "--a", "two: files.h5:/z"))
    guessed = solve_file("eigh", "only.h5")
    assert_eigenpairs(a, guessed)
    assert "/model/H (the file's only matrix)" in guessed.log


@pytest.mark.parametrize("writer", ["MATLAB", "Octave", "JLD2"])
def test_column_major_writers_are_recognised(folder, writer):
    a = hermitian(4, 3, "complex128")
    with h5py.File("in.h5", "w", userblock_size=512) as file:
        file["A/value" if writer == "Octave" else "A"] = np.swapaxes(a, 1, 2)
        if writer != "JLD2":
            file["A"].attrs["MATLAB_class" if writer == "MATLAB" else "OCTAVE_NEW_FORMAT"] = 1
    if writer == "JLD2":
        with open("in.h5", "r+b") as file:
            file.write(b"HDF5-based Julia Data Format, version 0.2.0")
    output = solve_file("eigh", "in.h5", "--subset", "0:2")
    assert f"column-major as {writer} writes" in output.log
    assert json.loads(output.attributes["options"])["order"] == "column"
    output.datasets["eigenvectors"] = np.swapaxes(output["eigenvectors"], 1, 2)
    assert_eigenpairs(a, output, subset=(0, 2))
    assert_eigenpairs(a.conj(), solve_file("eigh", "in.h5", "--order", "row"))


@given(data=st.data())
def test_any_range_of_any_batch_shape(tmp_path_factory, data):
    batch = data.draw(st.lists(st.integers(1, 5), max_size=4))
    count = int(np.prod(batch))
    start = data.draw(st.integers(0, count))
    stop = data.draw(st.integers(start, count))
    path = tmp_path_factory.mktemp("range") / "in.h5"
    with h5py.File(path, "w") as file:
        a = np.arange(count, dtype=float).reshape(*batch, 1, 1) * np.diag([1, 2])
        file.create_dataset("A", data=a, chunks=data.draw(st.sampled_from([None, True])))
    output = solve_file("eigh", path, *CPU, "--items", f"{start}:{stop}")
    assert np.array_equal(output["eigenvalues"], np.arange(start, stop)[:, None] * [1, 2])


def test_the_only_matrix_is_found_beside_scalars_and_vectors_with_two_axes(folder):
    write("in.h5", H=np.diag([2.0, 1.0]), n=np.full((1, 1), 2.0), v=np.ones((2, 1)))
    assert run("eigh", "in.h5", "out.h5").returncode == 0
    with h5py.File("out.h5") as file:
        assert file["eigenvalues"][()].tolist() == [1, 2]

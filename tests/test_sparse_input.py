"""Sparse groups as people store them, and as they get them wrong."""

import json
import os

import h5py
import numpy as np
import pytest
import scipy.sparse
from eigh_reference import assert_eigenpairs
from hypothesis import given
from hypothesis import strategies as st
from matrices import TYPES, adjoint
from program import assert_refused, assert_same_bits, read, run, solve_file
from systems import Batch, assert_solved, random_batch, run_on, sides, solve

CPU = ["--device", "cpu"]


@given(data=st.data())
def test_any_way_to_store_a_pattern_gives_the_clean_matrixs_answer(data):
    dtype, rng = (
        data.draw(st.sampled_from(TYPES)),
        np.random.default_rng(data.draw(st.integers(0, 99))),
    )
    clean, b = random_batch(3, 12, dtype), sides((3, 12), dtype)
    rows = np.repeat(np.arange(12), np.diff(clean.indptr))
    copies = rng.choice([1, 2], len(rows)) if data.draw(st.booleans()) else np.ones(len(rows), int)
    source = rng.permutation(np.repeat(np.arange(len(rows)), copies))
    name, spelling = data.draw(
        st.sampled_from(
            [
                (None, "csr"),
                ("format", "CSC"),
                ("encoding-type", "csc_matrix"),
                ("h5sparse_format", "csr"),
            ]
        )
    )
    major, minor = (clean.indices, rows) if "csc" in spelling.lower() else (rows, clean.indices)
    source = source[np.argsort(major[source], kind="stable")]
    base, index_type = (
        data.draw(st.integers(0, 1)),
        data.draw(st.sampled_from(["u1", "i2", ">i4", "u8", "f4", "f8"])),
    )
    stored = Batch(
        (np.searchsorted(major[source], np.arange(13)) + base).astype(index_type),
        (minor[source] + base).astype(index_type),
        (clean.data[:, source] / copies[source]).astype(dtype),
        {name: np.bytes_(spelling) if data.draw(st.booleans()) else spelling} if name else {},
    )
    flags = [*CPU, "--precision", data.draw(st.sampled_from(["single", "double"]))]
    assert_same_bits(solve(stored, b, *flags), solve(clean, b, *flags))


def hermitian_batch():
    general = random_batch(3, 10, "complex128")
    a = general.expanded()
    return a + adjoint(a) + 60 * np.eye(10)


@pytest.mark.parametrize("uplo", ["lower", "upper"])
def test_one_stored_triangle(uplo):
    a, b = hermitian_batch(), sides((3, 10), "complex128")
    triangle = Batch.of(np.tril(a) if uplo == "lower" else np.triu(a))
    whole = solve(Batch.of(a), b, *CPU)
    assert whole.summary["warnings"] == []
    assert_same_bits(solve(triangle, b, *CPU, "--uplo", uplo), whole)
    unread = np.tril(np.ones((10, 10)), -1)
    assert_same_bits(
        solve(Batch.of(a + (unread.T if uplo == "lower" else unread)), b, *CPU, "--uplo", uplo),
        whole,
    )

    assert_solved(triangle, b, solve(triangle, b, "--uplo", "full"))


@pytest.mark.parametrize("order", ["row", "column"])
def test_eigh_expands_a_sparse_batch(order):
    a = hermitian_batch()
    for batch, flags in [(Batch.of(a), []), (Batch.of(np.triu(a)), ["--uplo", "upper"])]:
        output = run_on("eigh", batch, None, "--order", order, "--sparse-format", "csr", *flags)
        if order == "column":
            output.datasets["eigenvectors"] = np.swapaxes(output["eigenvectors"], 1, 2)
        assert_eigenpairs(a, output)


def test_the_only_group_and_a_right_side_in_another_file(folder):
    batch, b = random_batch(2, 5, "float64"), sides((2, 5), "float64")
    batch.save("in.h5", 2 * b)
    batch.save("other.h5", b)
    with h5py.File("in.h5", "a") as file:
        file.move("A", "model/K")
    assert_solved(batch, b, solve_file("solve", "in.h5", "--b", "other.h5:/b"))


GOOD = {"indptr": [1, 3, 4, 5], "indices": [1, 2, 2, 3], "data": np.ones((2, 4)), "b": np.ones(3)}
MALFORMED = {
    "index too high": (
        {"indices": [1, 2, 4, 3]},
        ["entry 3 of indices", "row 2", "is 4", "1 to 3"],
    ),
    "mixed bases": ({"indices": [0, 1, 1, 2]}, ["row 1", "is 0", "indptr starts with 1"]),
    "in a column": ({"indices": [1, 2, 2, 9], "format": "csc"}, ["column 3", "is 9"]),
    "falling indptr": ({"indptr": [1, 4, 3, 5]}, ["indptr falls from 4 to 3", "row 2"]),
    "base 2": ({"indptr": [2, 4, 5, 6]}, ["starts with 2", "0 or 1"]),
    "indptr ends early": ({"indptr": [1, 3, 4, 4]}, ["3 entries", "indices has 4"]),
    "empty indptr": ({"indptr": np.zeros(0, int)}, ["at least one row"]),
    "fraction": ({"indices": [1, 2.5, 2, 3]}, ["indices[1] is 2.5"]),
    "a pattern each": ({"indices": np.ones((2, 4), int)}, ["indices", "(2, 4)", "shares"]),
    "transposed data": ({"data": np.ones((4, 2))}, ["data has shape (4, 2)", "(..., 4)"]),
    "no data": ({"data": None}, ["'data'"]),
    "COO": ({"format": "coo"}, ["'coo'", "csr or csc"]),
    "wrong shape": ({"shape": (4, 4)}, ["indptr has length 4", "expected 5"]),
    "shape with a batch axis": ({"shape": (2, 3, 3)}, ["shape", "two integers"]),
    "not square": ({"shape": (3, 5)}, ["(2, 3, 5)", "square"]),
    "no b": ({"b": None}, ["no dataset /b", "--b"]),
    "short b": ({"b": np.ones((2, 4))}, ["(2, 3, 3)", "(2, 4)", "(3,), (2, 3) or (2, 3, k)"]),
    "transposed b": ({"b": np.ones((3, 2))}, ["b has shape (3, 2)"]),
    "other count": ({"b": np.ones((5, 3))}, ["b has shape (5, 3)"]),
    "wrong triangle": ({"flags": ["--uplo", "lower"]}, ["only the upper triangle", "--uplo upper"]),
    "no room": ({"flags": ["--memory", "2K"]}, ["needs", "KiB of host memory", "--memory"]),
}


@pytest.mark.parametrize("kind", MALFORMED)
def test_a_malformed_group_is_refused_with_the_position(folder, kind):
    changes, words = MALFORMED[kind]
    parts = GOOD | changes
    with h5py.File("in.h5", "w") as file:
        group = file.create_group("A")
        for name, value in parts.items():
            if name in ("format", "shape"):
                group.attrs[name] = value
            elif name != "flags" and value is not None:
                (file if name == "b" else group)[name] = value
    assert_refused(
        run("solve", "in.h5", "out.h5", "--uplo", "full", *parts.get("flags", [])), "in.h5", *words
    )
    assert os.listdir() == ["in.h5"]


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_factors_beyond_memory_are_refused_before_they_are_tried(folder, device):
    rng, n = np.random.default_rng(0), 60_000
    ends = (np.arange(n).repeat(4), rng.integers(n, size=4 * n))
    Batch.of(
        [scipy.sparse.coo_array((np.ones(4 * n), ends), (n, n)) + scipy.sparse.eye_array(n)]
    ).save("in.h5", np.ones(n))
    done = run("solve", "in.h5", "out.h5", "--device", device, "--dry-run", timeout=60)
    assert_refused(done, "60000 x 60000", "GiB of host memory")


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_generate_and_the_dry_run(folder, dtype):
    run("generate", "sparse", "in.h5", "--count", 4, "--size", 69, "--unknowns", 3, "--type", dtype)
    stored, _ = read("in.h5")
    batch = Batch(stored["A/indptr"], stored["A/indices"], stored["A/data"])
    nodes = batch.matrix(batch.data[0]).toarray()[::3, ::3] != 0
    assert np.array_equal(nodes, nodes.T)
    assert list(np.flatnonzero(nodes[7])) == [2, 6, 7, 8, 12]
    assert_solved(batch, stored["b"], solve_file("solve", "in.h5"))

    dry_run = ["solve", "in.h5", "out.h5", "--dry-run", "--device", "gpu"]
    plan = json.loads(run(*dry_run, "--json").stdout)
    assert plan["method"] == "lu"
    assert (
        len(batch.indices)
        == plan["pattern"]["entries"]
        < plan["pattern"]["factor_entries"]
        < 69**2 / 2
    )
    assert f"fill      {plan['pattern']['factor_entries']} entries" in run(*dry_run).stdout

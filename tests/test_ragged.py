"""Matrices of different sizes as lists and as files, and inputs that are written in blocks."""

import os
import tracemalloc

import batchsolve
import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from batchsolve import write_input
from matrices import definite
from program import assert_refused, needs_library, read, run, solve_file
from staged import assert_near, random

SHAPES = [(5, 2), (2, 4), (3, 3), (5, 2)]


def oblongs():
    return [random(shape, seed=seed) for seed, shape in enumerate(SHAPES)]


@needs_library
@pytest.mark.parametrize(
    "package", ["numpy", *(pytest.param(x, marks=pytest.mark.gpu) for x in ("cupy", "torch"))]
)
def test_lists_go_in_and_come_out(package):
    xp = pytest.importorskip(package)

    def on_device(arrays):
        return [xp.asarray(x, **({"device": "cuda"} if package == "torch" else {})) for x in arrays]

    squares = on_device(definite(1, n, "float64")[0] for n in (3, 1, 4))
    a, b = on_device(oblongs()), on_device(random((m, 2)) for m, _ in SHAPES)
    weights = on_device(np.arange(1.0, m + 1) for m, _ in SHAPES)
    for function, operands, lists, options in [
        (batchsolve.eigh, [squares, squares], {}, {}),
        (batchsolve.cholesky, [squares], {}, {}),
        (batchsolve.svd, [a], {}, {"subset": (1, None)}),
        (batchsolve.lstsq, [a, b], {"row_weights": weights}, {"rss": True}),
        (batchsolve.eigh, [a], {}, {"gram": "columns", "project": "basis", "rows": [1]}),
    ]:
        found = vars(function(*operands, ragged=True, **lists, **options))
        for item in range(len(operands[0])):
            own_lists = {name: each[item] for name, each in lists.items()}
            own = vars(function(*(each[item] for each in operands), **own_lists, **options))
            for name in own.keys() - {"method", "device", "retries", "rows"}:
                assert found[name][item].tolist() == own[name].tolist(), name
    values, vectors = batchsolve.eigh(squares, ragged=True)
    assert (type(values), [len(each) for each in vectors]) == (list, [3, 1, 4])


@needs_library
def test_a_failed_member_keeps_its_shape():
    with pytest.warns(batchsolve.FailedItemsWarning, match=r"item \[1\] is singular"):
        (inverses,) = batchsolve.inv([np.eye(3), np.zeros((2, 2)), [[4]]], ragged=True)
    assert np.array_equal(inverses[1], np.full((2, 2), np.nan), equal_nan=True)
    assert inverses[2].tolist() == [[0.25]]


@needs_library
@pytest.mark.parametrize(
    ("b", "options", "words"),
    [
        ([np.ones(m) for m, _ in SHAPES], {}, "ragged=True"),
        ([np.ones(5)] * 4, {"ragged": True}, r"member 1 of b has shape \(5,\); expected \(2,\)"),
        ([np.ones(5)], {"ragged": True}, "1 members, and there are 4"),
        ([np.ones((m, n)) for m, n in SHAPES], {"ragged": True}, r"expected \(2, 2\)"),
    ],
)
def test_lists_that_do_not_fit_are_refused(b, options, words):
    with pytest.raises(ValueError, match=words):
        batchsolve.lstsq(oblongs(), b, **options)


@pytest.mark.parametrize("source", ["import", "write_input"])
def test_a_file_of_different_sizes_needs_no_option(folder, source):
    a, b = oblongs(), [random(m) for m, _ in SHAPES]
    for _ in range(2):  # the second replaces the first
        if source == "write_input":
            write_input("in.h5", a, b, ragged=True)
            continue
        np.savetxt("A0.txt", a[0])
        np.save("A1.npy", np.asfortranarray(a[1]))
        scipy.io.mmwrite("A2.mtx", scipy.sparse.coo_array(a[2]))
        np.save("A3.npy", a[3][None])
        for index, each in enumerate(b):
            np.savetxt(f"b{index}.txt", each)
        files = [
            "--a",
            "A0.txt",
            "A1.npy",
            "A2.mtx",
            "A3.npy",
            "--b",
            *(f"b{i}.txt" for i in range(4)),
        ]
        assert "differ in size" in run("import", "in.h5", *files, "--force").stdout
    assert read("in.h5")[0]["sizes"].tolist() == list(map(list, SHAPES))
    for flags in ([], ["--sizes", "/sizes"]):
        x = solve_file("lstsq", "in.h5", *flags)["x"]
        for item, (_, n) in enumerate(SHAPES):
            assert_near(x[item, :n], np.linalg.pinv(a[item]) @ b[item])
    assert run("lstsq", "in.h5", "out.h5").returncode == 0
    assert run("verify", "in.h5", "out.h5").returncode == 0


def test_import_refuses_right_hand_sides_that_do_not_fit(folder):
    for name, shape in [("A1", (2, 2)), ("A2", (3, 3)), ("b1", 3), ("b2", 3)]:
        np.savetxt(f"{name}.txt", np.ones(shape))
    job = ["import", "in.h5", "--a", "A1.txt", "A2.txt", "--table", "dense", "--b"]
    assert_refused(run(*job, "b1.txt", "b2.txt"), "b1.txt has 3 numbers, and A has 2 rows")
    assert_refused(run(*job, "b2.txt"), "a file for each")


def test_blocks_are_joined_and_few_are_held(folder):
    def blocks():
        for seed in range(40):
            yield random((5000, 4, 4), seed=seed) + 9 * np.eye(4), np.full((5000, 4), seed)

    tracemalloc.start()
    mask = (np.arange(5000) % 2 for _ in range(40))
    write_input("in.h5", (a for a, _ in blocks()), (b for _, b in blocks()), arrays={"mask": mask})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8e6  # of 34 MB
    x = solve_file("solve", "in.h5", "--mask", "/mask", "--items", "199990:")["x"]
    assert_near(x[-1], np.linalg.solve(random((5000, 4, 4), seed=39)[-1] + 9 * np.eye(4), 4 * [39]))
    assert np.isnan(x[-2]).all()


def test_streams_of_different_lengths_are_refused(folder):
    with pytest.raises(ValueError, match="'A': 3, 'b': 1"):
        write_input("in.h5", iter([np.eye(2)[None]] * 3), iter([np.ones((1, 2))]))


def test_a_large_dataset_is_copied_in_slices(folder):
    with h5py.File("source.h5", "w") as file:
        source = file.create_dataset("A", (2, 700_000, 4, 4), "float32", fillvalue=3, chunks=True)
        source[1, -1] = 5
        tracemalloc.start()
        write_input("in.h5", source)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 40e6  # of 90 MB
    with h5py.File("in.h5") as file:
        assert file["A"][:, ::699_999, 0, 0].tolist() == [[3, 3], [3, 5]]


@pytest.mark.parametrize(
    ("blocks", "words"),
    [
        ([np.ones((2, 3, 3)), np.ones((2, 2, 2))], r"shape \(2, 2, 2\)"),
        ([np.ones((2, 3, 3), int), np.ones((2, 3, 3))], "float64 .* int64"),
        ([np.ones((3, 3))[0]], r"expected \(\.\.\., m, n\)"),
        ([], "no block"),
    ],
)
def test_bad_blocks_leave_the_old_file(folder, blocks, words):
    write_input("in.h5", np.eye(2), arrays={"mask": 1})
    with pytest.raises(ValueError, match=words):
        write_input("in.h5", iter(blocks))
    assert (os.listdir(), read("in.h5")[0]["A"].shape) == (["in.h5"], (2, 2))

"""`inspect` and `verify`."""

import json

import h5py
import numpy as np
import pytest
from matrices import definite, hermitian
from program import assert_refused, read, run, write
from systems import Batch, random_batch, sides


def as_json(*arguments, code=0, **options):
    done = run(*arguments, "--json", **options)
    assert done.returncode == code, done.stderr + done.stdout
    return json.loads(done.stdout)


def test_an_input_as_it_will_be_read(folder):
    b = sides((2, 3), "float32")
    Batch.of(2 * [np.array([[1.0, 0, 0], [2, 0, 0], [0, 0, 3]])]).save("in.h5", b)
    with h5py.File("in.h5", "a") as file:
        file["odd"] = np.zeros((2, 2), [("x", float), ("y", float)])
    a, vectors, odd = as_json("inspect", "in.h5", "--item", 1)["arrays"]
    assert (a["batch"], a["rows"], a["pattern"]["structural_rank"]) == ([2], 3, 2)
    assert a["entries"] == [[0, 0, 1], [1, 0, 2], [2, 2, 3]]
    assert np.array_equal(np.ravel(vectors["values"]), b[1])
    assert "x/y" in odd["faults"][0]
    text = run("inspect", "in.h5").stdout
    for words in [
        "only the lower triangle",
        "column 1 is empty",
        "singular, whatever",
        "row-major",
    ]:
        assert words in text
    assert_refused(run("inspect", "in.h5", "--item", 2), "has 2 items")
    assert_refused(run("inspect", __file__), "not an HDF5 file", "import")


def test_an_output_finished_or_partial(folder):
    a = hermitian((20, 15), 3, "complex128")
    a[0, 2], a[1, 0], a[0, 9, 0, 1] = np.nan, np.inf, 5
    write("in.h5", A=a)
    assert run("eigh", "in.h5", "out.h5", "--time-limit", 0, "--device", "cpu").returncode == 75
    assert as_json("inspect", "out.h5.partial")["status_counts"]["pending"] == 200
    assert run("inspect", "out.h5.partial", "--item", 299).stdout == "item 299 is pending\n"
    assert as_json("verify", "in.h5", "out.h5.partial")["checked"] == 97
    summary = as_json("eigh", "in.h5", "out.h5", "--resume", code=3)
    report, datasets = as_json("inspect", "out.h5", "--item", 16), read("out.h5")[0]
    assert report["status_counts"] == summary["status_counts"]
    assert report["failures"] == {"nonfinite": [2, 15], "not_hermitian": [9]}
    assert sum(each["count"] for each in report["residual_histogram"]) == 297
    for each in report["residual_histogram"]:
        inside = (datasets["residual"] >= each["from"]) & (
            datasets["residual"] < max(10 * each["from"], 1e-19)
        )
        assert each["count"] == inside.sum()
    assert np.array_equal(
        np.dot(report["datasets"]["eigenvectors"]["values"], [1, 1j]),
        datasets["eigenvectors"][1, 1],
    )
    text = run("inspect", "out.h5").stdout
    for words in ["297 ok", "2 nonfinite: item 2, 15", "####", "command", "OpenBLAS"]:
        assert words in text
    assert (
        f"{datasets['eigenvalues'][1, 1, 0]:.16g}" in run("inspect", "out.h5", "--item", 16).stdout
    )


CASES = [
    ("eigh", "H", [], "eigenvectors"),
    ("eigh", "H", ["--subset", "1:3", "--uplo", "upper"], "eigenvalues"),
    ("eigh", "H", ["--values-only", "--subset", "1:3"], "eigenvalues"),
    ("eigh", "H", ["--b", "P"], "eigenvectors"),
    ("eigh", "H", ["--b", "P", "--values-only"], "eigenvalues"),
    ("cholesky", "P", ["--order", "column"], "L"),
    ("cholesky", "P", [], "logdet"),
    ("solve", "G", ["--no-check"], "x"),
    ("solve", "P", ["--assume", "upper"], "x"),
    ("solve", "A", [], "x"),
    ("inv", "P", ["--assume", "spd"], "inverse"),
    ("lstsq", "W", ["--rcond", 1e-6], "x"),
    ("lstsq", "A", [], "x"),
    ("svd", "W", ["--order", "column"], "Vh"),
    ("svd", "W", ["--values-only"], "S"),
]


@pytest.mark.parametrize(("dtype", "precision"), [("complex128", "single"), ("float64", "double")])
@pytest.mark.parametrize(("operation", "a", "flags", "result"), CASES, ids=str)
def test_verify_passes_right_results_and_finds_a_wrong_one(
    folder, operation, a, flags, result, dtype, precision
):
    random_batch(12, 5, dtype).save("in.h5", sides((12, 5), dtype))
    with h5py.File("in.h5", "a") as file:
        file.update(
            H=hermitian(12, 5, dtype),
            P=definite(12, 5, dtype),
            G=sides((12, 5, 5), dtype),
            W=sides((12, 5, 7), dtype),
        )
    assert (
        run(
            operation,
            "in.h5",
            "out.h5",
            "--a",
            a,
            *flags,
            "--items",
            "2:",
            "--precision",
            precision,
        ).returncode
        == 0
    )
    found = as_json("verify", "in.h5", "out.h5")
    assert (found["checked"], found["wrong"]) == (10, 0)
    assert 0 <= found["max_residual"] < found["tolerance"] / 5
    with h5py.File("out.h5", "a") as file:
        file[result][3] *= 1 + 100 * found["tolerance"]
        file[result][8] = np.nan
    assert [
        each["item"] for each in as_json("verify", "in.h5", "out.h5", code=3)["first_wrong"]
    ] == [5, 10]


def test_verify_under_mpirun_and_with_the_wrong_files(folder):
    a = hermitian(50, 4, "complex64")
    write("in.h5", A=a)
    write("conjugate.h5", A=np.concatenate([a[:49], a[49:].conj()]))
    write("short.h5", A=a[:7])
    assert run("eigh", "in.h5", "out.h5").returncode == 0
    done = run("verify", "conjugate.h5", "out.h5", ranks=3)
    assert done.returncode == 3
    assert "right     49" in done.stdout
    assert "item 49 has a residual" in done.stdout
    assert run("verify", "in.h5", "out.h5", "--tolerance", 1e-12).returncode == 3
    assert_refused(run("verify", "short.h5", "out.h5", ranks=2), "7 items", "50")
    assert_refused(run("verify", "out.h5", "in.h5"), "in.h5", "not an output")


@pytest.mark.parametrize("flags", [["--b", "none"], ["--b", "/B"]])
def test_verify_finds_right_pairs_of_the_wrong_subset(folder, flags):
    write("in.h5", A=hermitian(3, 4, "float64"), B=definite(3, 4, "float64"))
    for name, subset in [("low.h5", "0:2"), ("high.h5", "2:4")]:
        assert run("eigh", "in.h5", name, "--subset", subset, *flags).returncode == 0
        assert run("verify", "in.h5", name).returncode == 0
    with h5py.File("low.h5", "a") as low, h5py.File("high.h5") as high:
        for name in ["eigenvalues", "eigenvectors"]:
            low[name][1] = high[name][1]
    done = run("verify", "in.h5", "low.h5")
    assert done.returncode == 3
    assert "item 1 has a residual" in done.stdout

"""Input files that can mean two things are refused, and the flag that is named settles it."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse
from batchsolve import Csr, write_input
from program import assert_refused, refusal, run, solve_file, write
from public import public_file

T2 = np.array([[2.0, -1], [-1, 2]])
UPPER = {"A/indptr": [0, 2, 3], "A/indices": [0, 1, 1], "A/data": [2.0, -1, 2], "b": [1.0, 1]}


@pytest.mark.parametrize("operation", ["solve", "lstsq", "inv", "svd", "eigh", "cholesky"])
def test_one_triangle_in_bare_arrays(folder, operation):
    write("in.h5", **UPPER)
    assert_refused(run(operation, "in.h5", "out.h5"), "--uplo upper", "--uplo full")
    whole = solve_file(operation, write("whole.h5", A=T2, b=[1.0, 1]))
    completed = solve_file(operation, "in.h5", "--uplo", "upper")
    name = next(
        name for name in ["x", "inverse", "S", "eigenvalues", "L"] if name in whole.datasets
    )
    assert np.allclose(completed[name], whole[name])
    assert run(operation, "in.h5", "out.h5", "--uplo", "upper").returncode == 0
    assert run("verify", "in.h5", "out.h5").returncode == 0


def test_a_source_that_says_what_it_holds_needs_no_flag(folder):
    triangle = scipy.sparse.csr_array(np.triu(T2))
    write_input("scipy.h5", triangle, [1.0, 1])
    scipy.io.mmwrite("a.mtx", triangle)
    Path("b.txt").write_text("1 1")
    assert run("import", "market.h5", "--a", "a.mtx", "--b", "b.txt").returncode == 0
    write("bare.h5", **UPPER)
    for name, flags in [
        ("scipy.h5", []),
        ("market.h5", []),
        ("bare.h5", ["--uplo", "full"]),
        ("bare.h5", ["--assume", "upper"]),
    ]:
        assert np.allclose(solve_file("solve", name, *flags)["x"], [0.75, 0.5])
    write_input("csr.h5", Csr(triangle.indptr, triangle.indices, triangle.data), [1.0, 1])
    Path("a.txt").write_text("1 1 2.0\n1 2 -1.0\n2 2 2.0\n")
    assert (
        run("import", "list.h5", "--a", "a.txt", "--b", "b.txt", "--table", "triplets").returncode
        == 0
    )
    for name in ["csr.h5", "list.h5"]:
        assert "--uplo" in refusal("solve", name, "out.h5")


@pytest.mark.parametrize("form", ["csr", "csc"])
def test_a_group_with_the_arrays_of_save_npz(folder, form):
    a = np.array([[1.0, 2], [0, 3], [4, 0]])
    scipy.sparse.save_npz("a.npz", scipy.sparse.coo_array(a).asformat(form))
    write(
        "in.h5", b=[3.0, 3, 4], **{f"A/{name}": value for name, value in np.load("a.npz").items()}
    )
    assert np.allclose(solve_file("lstsq", "in.h5", "--order", "column")["x"], 1)
    other = {"csr": "csc", "csc": "csr"}[form]
    assert_refused(run("lstsq", "in.h5", "out.h5", "--sparse-format", other), f"it is {form}")


def test_bare_arrays_of_a_column_major_program(folder):
    a = np.array([[4.0, 1], [2, 3]])
    csc = scipy.sparse.csc_array(a)
    write(
        "in.h5",
        b=[5.0, 5],
        **{"A/indptr": csc.indptr + 1, "A/indices": csc.indices + 1, "A/data": csc.data},
    )
    assert "--sparse-format csr or csc" in refusal("solve", "in.h5", "out.h5", "--order", "column")
    for form, meant in [("csc", a), ("csr", a.T)]:
        assert (
            run(
                "solve", "in.h5", "out.h5", "--force", "--order", "column", "--sparse-format", form
            ).returncode
            == 0
        )
        with h5py.File("out.h5") as file:
            assert np.allclose(meant @ file["x"][()], 5)
        assert run("verify", "in.h5", "out.h5").returncode == 0


@pytest.mark.parametrize("b", [[np.diag([1.0, 4])] * 3, np.diag([1.0, 4])], ids=["each", "shared"])
def test_eigh_beside_a_b(folder, b):
    generalized = scipy.linalg.eigvalsh(T2, np.diag([1, 4]))
    write("in.h5", A=[T2] * 3, B=b)
    assert_refused(run("eigh", "in.h5", "out.h5"), "--b /B", "--b none")
    assert np.allclose(solve_file("eigh", "in.h5", "--b", "/B")["eigenvalues"], generalized)
    assert np.allclose(solve_file("eigh", "in.h5", "--b", "none")["eigenvalues"], [1, 3])
    assert np.allclose(solve_file("eigh", "in.h5", "--a", "/B")["eigenvalues"], [1, 4])
    write_input("in.h5", [T2] * 3, overlap=b)
    assert np.allclose(solve_file("eigh", "in.h5")["eigenvalues"], generalized)
    assert run("eigh", "in.h5", "out.h5", "--b", "none").returncode == 0
    assert run("verify", "in.h5", "out.h5").returncode == 0


@pytest.mark.parametrize("b", [np.eye(3), 1.5, [0.0, 1], "a field"], ids=str)
def test_a_b_that_cannot_be_the_partner_is_left_alone(folder, b):
    assert np.allclose(solve_file("eigh", write("in.h5", A=T2, B=b))["eigenvalues"], [1, 3])


@pytest.mark.parametrize("order", ["row", "column"])
def test_uplo_is_suggested_only_for_an_empty_triangle(folder, order):
    a = np.array([[[1.0, 5], [2, 1]], np.tril(T2), np.triu(T2), T2, T2])
    b = np.array([*3 * [np.eye(2)], np.triu(T2), np.ones((2, 2))])
    turned = (lambda x: np.swapaxes(x, 1, 2)) if order == "column" else np.asarray
    write("in.h5", A=turned(a), B=turned(b))
    failures = solve_file("eigh", "in.h5", "--b", "/B", "--order", order, code=3).summary[
        "first_failures"
    ]
    general, lower, upper, of_b, singular = (failure["cause"] for failure in failures)
    assert "--uplo" not in general
    assert ("--uplo lower" in lower, "--uplo upper" in upper) == (True, True)
    assert (of_b[:2], singular[:2]) == ("B ", "B ")


def test_a_jacobian_gets_no_advice_that_would_spoil_it(folder):
    jacobian = public_file("batches/pele/drm19/0/A.mtx")
    assert run("import", "in.h5", "--a", jacobian).returncode == 0
    done = run("eigh", "in.h5", "out.h5")
    assert (done.returncode, "--uplo" in done.stdout) == (3, False)


def test_small_messages(folder):
    write("in.h5", A=np.full((2, 2), np.nan), b=[1.0, 1])
    message = refusal("solve", "in.h5", "out.h5", "--subset", "0:1")
    assert ("eigh" in message, "--quiet" in message) == (True, False)
    summary = json.loads(run("solve", "in.h5", "out.h5", "--json").stdout)
    assert summary["output_bytes"] == Path("out.h5").stat().st_size
    done = run("verify", "in.h5", "out.h5")
    assert (done.returncode, "nothing is verified" in done.stdout) == (3, True)

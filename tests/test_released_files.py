"""Files that a release wrote still open and resume. Those in fixtures/ are never written again."""

import json
import shutil

import batchsolve
import h5py
import numpy as np
import pytest
from program import PENDING, ROOT, read, refusal, run, write
from staged import assert_near, on_grid
from stored import growing, numbered
from systems import Batch


def expected_of(name):
    """The operation, the result to compare, NumPy's values of it, and the exit code."""
    given = read(f"{name}.h5")[0]
    if name == "dense":
        values = np.linalg.eigvalsh(np.nan_to_num(given["A"]))
        values[1] = np.nan
        return "eigh", "eigenvalues", values, 3
    if name == "sweep":
        a = np.tensordot(given["A/coefficients"], given["A/basis"], 1)
        return "cholesky", "L", np.linalg.cholesky(a), 0
    batch = Batch(given["A/indptr"], given["A/indices"], given["A/data"])
    a = batch.expanded()
    return "solve", "x", np.linalg.solve(a, given["b"][..., None])[..., 0], 0


@pytest.mark.parametrize("name", ["dense", "sparse", "sweep"])
@pytest.mark.parametrize("output", ["finished.h5", "stopped.h5.partial"])
def test_format_version_1(folder, name, output):
    shutil.copytree(ROOT / "tests" / "fixtures" / "v1", folder, dirs_exist_ok=True)
    operation, result, expected, code = expected_of(name)
    source, kept = f"{name}.h5", f"{name}_{output}"
    before, attributes = read(kept)
    done = before["status"] != PENDING
    assert (attributes["format_version"], done.sum()) == (1, 4 if "partial" in output else 12)

    assert run("inspect", kept).returncode == 0
    assert run("verify", source, kept).returncode == 0
    with batchsolve.open_results(kept) as results:
        assert np.allclose(results[result][:].filled(np.nan)[done], expected[done], equal_nan=True)

    final = kept.removesuffix(".partial")
    resumed = run(operation, source, final, "--resume", "--trust-input", "--json")
    assert resumed.returncode == code, resumed.stderr
    assert json.loads(resumed.stdout)["solved"] == np.sum(~done)
    after = read(final)[0]
    assert np.allclose(after[result], expected, equal_nan=True)
    assert all(after[key][done].tobytes() == before[key][done].tobytes() for key in before)


def histogram_of_model():
    given = read("histogram.h5")[0]
    h, _ = on_grid(batchsolve.Sweep(given["A/basis"], lattice=given["A/lattice"]), 50, 60)
    values, vectors = np.linalg.eigh(h)
    weights = abs(vectors) ** 2 * given["weights"][:, None, None] / (50 * given["weights"].sum())
    return [np.histogram(values, 12, (-9, 9), weights=weights[:, :, i])[0] for i in range(3)]


def shifted_inverses():
    given = read("shifted.h5")[0]
    return np.linalg.inv(given["A"] + given["shift"][..., None, None] * np.eye(3))


def mean_of_blocks():
    given = read("shifted.h5")[0]
    shifts = given["shift"][given["mask"]][:, None, None]
    small, large = (
        np.linalg.inv(a[:n, :n] + shifts * np.eye(n))
        for a, n in zip(given["A"], [2, 3], strict=True)
    )
    both = np.einsum("zii->i", np.concatenate([small, large[:, :2, :2]])) / (2 * len(shifts))
    return [*both, large[:, 2, 2].mean()]


STAGED_JOBS = {
    "histogram": (
        "eigh histogram.h5 --grid 50x60 --project basis --histogram -9:9:12 --weights /weights",
        "projections_histogram",
        histogram_of_model,
    ),
    "mean": (
        "inv shifted.h5 --shift /shift --diagonal --mean-over 0",
        "inverse_diagonal_mean",
        lambda: np.einsum("zkii->ki", shifted_inverses()) / 600,
    ),
    "padded": (
        "inv shifted.h5 --shift /shift --mask /mask --sizes /sizes --diagonal --mean-over all",
        "inverse_diagonal_mean",
        mean_of_blocks,
    ),
    "rows": (
        "inv shifted.h5 --shift /shift --rows 2,0 --items 0:12",
        "inverse",
        lambda: shifted_inverses()[:6, :, [2, 0]].reshape(12, 2, 3),
    ),
}


@pytest.mark.parametrize("name", STAGED_JOBS)
@pytest.mark.parametrize("output", ["finished.h5", "stopped.h5.partial"])
def test_format_version_2(folder, name, output):
    shutil.copytree(ROOT / "tests" / "fixtures" / "v2", folder, dirs_exist_ok=True)
    command, result, expected = STAGED_JOBS[name]
    operation, source, *flags = command.split()
    kept, is_partial = f"{name}_{output}", "partial" in output
    assert read(kept)[1]["format_version"] == 2
    assert run("inspect", kept).returncode == 0
    with batchsolve.open_results(kept) as results:
        assert (results.status == PENDING).any() == is_partial

    final = kept.removesuffix(".partial")
    resumed = run(operation, source, final, *flags, "--resume", "--trust-input", "--json")
    assert resumed.returncode == 0, resumed.stderr
    summary = json.loads(resumed.stdout)
    assert (summary["solved"] > 0) == is_partial
    assert summary["solved"] < summary["items"] == sum(summary["status_counts"].values())
    assert run("verify", source, final).returncode == 0
    with batchsolve.open_results(final) as results:
        assert_near(results[result][()], expected())


@pytest.mark.parametrize("output", ["finished.h5", "stopped.h5.partial"])
def test_a_campaign_of_format_version_2(folder, output):
    """The finished one was solved, redone and appended to. Both hold three of the four steps."""
    shutil.copytree(ROOT / "tests" / "fixtures" / "v2", folder, dirs_exist_ok=True)
    kept, is_partial = f"campaign_{output}", "partial" in output
    assert run("inspect", kept).returncode == 0
    assert run("verify", "step[0-2].npz", kept).returncode == 0
    final, flags = kept.removesuffix(".partial"), ["--values-only", "--trust-input"]
    if is_partial:
        flags += ["--uplo", "lower"]
        assert run("eigh", "step[0-2].npz", final, *flags, "--resume").returncode == 0
    appended = run("eigh", "step?.npz", final, *flags, "--append", "--json")
    assert json.loads(appended.stdout)["solved"] == 100
    assert run("verify", "step?.npz", final).returncode == 0
    with batchsolve.open_results(final) as results:
        expected = [np.linalg.eigvalsh(np.load(f"step{k}.npz")["A"]) for k in range(4)]
        assert_near(results["eigenvalues"][()], expected)
        assert list(results.sources["time"]) == [0, 0.5, 1, 1.5]
        assert list(results.redone) == ([] if is_partial else [102])


@pytest.mark.parametrize("stored", [4, 0, 9], ids=["right", "zeros", "wrong"])
def test_a_short_stamp_of_many_files_is_backed_by_a_check_of_the_results(folder, stored):
    """Release 0.1.0 stamped no member of a series, and solved what it could not open as zeros."""
    for member in range(3):
        write(f"part{member}.h5", A=numbered(2, 1 + 2 * member))
    growing("in.h5", [("part%b.h5", (0, 2, 2), False)])
    assert run("eigh", "in.h5", "out.h5").returncode == 0
    with h5py.File("out.h5", "r+") as file:
        file.attrs.modify("input_stamp", b"0123456789abcdef")
        file.attrs.modify("run_id", 1)
        file["status"][4:] = PENDING
        file["eigenvalues"][3] = stored
    shutil.move("out.h5", "out.h5.partial")
    if stored == 9:
        assert "item 3" in refusal("eigh", "in.h5", "out.h5", "--resume")
    else:
        assert run("eigh", "in.h5", "out.h5", "--resume").returncode == 0
        assert read("out.h5")[0]["eigenvalues"][:, 0].tolist() == [1, 2, 3, 4, 5, 6]

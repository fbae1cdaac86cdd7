"""The Python package's files and report."""

import contextlib
import os
from unittest import mock

import batchsolve
import h5py
import numpy as np
import pytest
import scipy.sparse
from batchsolve.report import draw_report
from matplotlib.figure import Figure
from matrices import hermitian
from plots import assert_histogram, bars_of, has_color
from program import PENDING, needs_library, read, run
from systems import sides


@pytest.mark.parametrize("name", ["out.h5", "out.mat"])
def test_failed_items_are_masked_in_any_layout(folder, name):
    a = sides((2, 3, 4, 4), "complex128")
    a[1, 2] = 0
    batchsolve.write_input("in.h5", a)
    assert run("inv", "in.h5", name).returncode == 3
    with batchsolve.open_results(name) as results:
        inverse = results["inverse"]
        assert (set(results), inverse.shape) == ({"inverse", "rcond", "residual"}, a.shape)
        assert results.status_counts() == {"ok": 5, "singular": 1}
        assert results.failed().tolist() == [[1, 2]]
        assert np.allclose(inverse[0], np.linalg.inv(a[0]))
        assert np.allclose(inverse[0, 1, 2, :3], np.linalg.inv(a[0, 1])[2, :3])
        assert inverse[..., 0, 1].mask.tolist() == [[False, False, False], [False, False, True]]
        assert results["rcond"][1].count() == 2
        whole, ok = inverse[()].filled(0), results.status == 0
        at = np.index_exp
        for index in [
            ok, at[ok, 0], [1, 0, 1], [-1], [], at[::-1, 2:0:-1], at[5:], at[..., None],
            at[None, 1], at[:, [0, 1], [1, 2]], at[0, :, :, [0, 1]], at[[1, 0], :, 2],
        ]:  # fmt: skip
            assert np.array_equal(inverse[index].filled(0), whole[index]), index
        for index in [2, [2], [-3]]:
            with pytest.raises(IndexError):
                inverse[index]


@pytest.mark.parametrize("name", ["out.h5", "out.mat"])
def test_one_matrix_with_no_batch_axes(folder, name):
    batchsolve.write_input("in.h5", scipy.sparse.csr_array(np.diag([2, 4])), [1, 1])
    assert run("solve", "in.h5", name).returncode == 0
    with batchsolve.open_results(name) as results:
        assert results["x"][()].ravel().tolist() == [0.5, 0.25]
        assert results.status.shape == ()


def test_sparse_matrices_with_different_patterns(folder):
    a = [
        scipy.sparse.random_array((6, 6), density=0.3, rng=seed) + scipy.sparse.eye_array(6)
        for seed in range(3)
    ]
    b = sides((3, 6), "float64")
    batchsolve.write_input("in.h5", a, b)
    assert run("solve", "in.h5", "out.h5").returncode == 0
    with batchsolve.open_results("out.h5") as results:
        assert np.allclose([each @ x for each, x in zip(a, results["x"][:].data, strict=True)], b)


def test_bad_input_leaves_an_old_file_alone(folder):
    (folder / "in.h5").write_text("old")
    for bad in [
        np.ones(3),
        [scipy.sparse.eye_array(2), scipy.sparse.eye_array(3)],
        batchsolve.Sweep(np.ones((2, 3, 3)), [1, 2, 3]),
    ]:
        with pytest.raises(ValueError, match="shape"):
            batchsolve.write_input("in.h5", bad, force=True)
    assert os.listdir() == ["in.h5"]
    assert (folder / "in.h5").read_text() == "old"
    batchsolve.write_input("in.h5", np.eye(2), force=True)
    with pytest.raises(ValueError, match="not an output"):
        batchsolve.open_results("in.h5")


def assert_reported(output, spectrum):
    """Each panel shows the numbers of the file, or says that there are none."""
    with mock.patch.object(Figure, "savefig", autospec=True, side_effect=Figure.savefig) as save:
        draw_report(output, "report.png")
    residuals, failures, spectra = save.call_args.args[0].axes
    found = read(output)[0]
    status = np.ravel(found["status"])

    def notes(axes):
        return [text.get_text() for text in axes.texts]

    for axes, name, note in [
        (residuals, "residual", "no item is ok" if "residual" in found else "not checked"),
        (spectra, spectrum, "nothing to show"),
    ]:
        if name in found and np.any(status == 0):
            assert_histogram(axes, np.reshape(found[name], (status.size, -1))[status == 0])
            assert has_color("report.png", axes)
        else:
            assert notes(axes) == [note]
    if status.any():
        left, right, heights = bars_of(failures)
        for start, stop in set(zip(left, right, strict=True)):
            assert heights[left == start].sum() == np.count_nonzero(status[int(start) : int(stop)])
        assert heights.sum() == np.count_nonzero(status)
        assert has_color("report.png", failures) == np.any((status != 0) & (status != PENDING))
    else:
        assert notes(failures) == ["none"]


@pytest.mark.parametrize(
    ("job", "code", "spectrum"),
    [
        (["eigh", "--time-limit", 0], 75, "eigenvalues"),
        (["inv"], 3, "rcond"),
        (["inv", "--no-check"], 3, None),
        (["cholesky"], 3, "rcond"),
        (["cholesky", "--no-check"], 3, "logdet"),
        (["svd", "--items", "0:0"], 0, "S"),
    ],
    ids=str,
)
def test_the_report(folder, job, code, spectrum):
    a = hermitian(300, 4, "float32")
    a[200:] += 9 * np.eye(4, dtype="float32")
    a[40:50] = np.nan
    batchsolve.write_input("in.h5", a)
    assert run(*job, "in.h5", "$out$.h5", "--device", "cpu").returncode == code
    assert_reported(next(folder.glob("$out*")), spectrum)


def stopped(name="out.h5"):
    batchsolve.write_input("in.h5", np.tile(np.eye(2), (5000, 1, 1)), np.ones(2))
    flags = ["--device", "cpu", "--memory", "40K"]
    assert run("lstsq", "in.h5", name, *flags, "--time-limit", 0).returncode == 75
    return ["lstsq", "in.h5", name, *flags, "--resume"]


def test_pending_items_are_no_numbers_without_their_mask(folder):
    stopped()
    with batchsolve.open_results("out.h5.partial") as results:
        x = results["x"]
        for found in [np.asarray(x), np.asarray(x[:]), np.array([x[0], x[-1]])]:
            assert np.allclose(found[0], 1)
            assert np.isnan(found[-1]).all()
        assert np.asarray(results["rank"])[-1] == -1


def test_an_open_partial_file_shows_what_has_been_solved_since(folder):
    resume = stopped()
    with batchsolve.open_results("out.h5.partial") as results:
        assert results["x"][-1].mask.all()
        assert run(*resume).returncode == 0
        assert np.allclose(results["x"][-1].filled(0), 1)


@pytest.mark.parametrize("options", [{}, {"locking": False}, {"mode": "r+"}], ids=str)
def test_h5py_may_hold_the_same_file(folder, options):
    assert run(*stopped()).returncode == 0
    with h5py.File("out.h5", **options) as file, batchsolve.open_results("out.h5") as results:
        assert np.array_equal(results["x"][:], file["x"])
    with batchsolve.open_results("out.h5") as results, h5py.File("out.h5", **options) as file:
        assert np.array_equal(results["x"][:], file["x"])


@pytest.mark.parametrize("gap", [None, "file", "mapping"])
def test_outputs_joined_by_hand_must_be_whole(folder, gap):
    batchsolve.write_input("in.h5", [np.diag([1.0, 2])])
    for part in range(2):
        assert run("eigh", "in.h5", f"{part}.h5", "--values-only").returncode == 0
    with h5py.File("joined.h5", "w") as joined, h5py.File("0.h5") as first:
        joined.attrs.update(first.attrs)
        for name, dataset in first.items():
            layout = h5py.VirtualLayout((2, *dataset.shape[1:]), dataset.dtype)
            for part in range(1 if gap == "mapping" else 2):
                layout[part : part + 1] = h5py.VirtualSource(f"{part}.h5", name, dataset.shape)
            joined.create_virtual_dataset(name, layout)
    if gap == "file":
        os.remove("1.h5")
    outcome = pytest.raises(ValueError, match="source") if gap else contextlib.nullcontext()
    with outcome, batchsolve.open_results("joined.h5") as results:
        assert results["eigenvalues"][:].tolist() == [[1, 2], [1, 2]]


@pytest.mark.parametrize(("operation", "spectrum"), [("eigh", "eigenvalues"), ("inv", "rcond")])
@pytest.mark.parametrize("a", [np.eye(2), np.full((2, 2), np.nan)], ids=["ok", "failed"])
def test_the_report_of_one_matrix(folder, operation, spectrum, a):
    batchsolve.write_input("in.h5", a)
    assert run(operation, "in.h5", "out.h5").returncode == (3 if np.isnan(a).any() else 0)
    assert_reported("out.h5", spectrum)


@needs_library
def test_masks_within_lists_are_not_dropped(folder):
    masked = np.ma.masked_equal(np.eye(2), 0)
    for a in [
        [masked, masked],
        (np.eye(2), [masked[0], [0, 1]]),
        [[1, np.ma.masked], [0, 1]],
        [scipy.sparse.eye_array(2), masked],
    ]:
        for call in [batchsolve.inv, lambda a: batchsolve.write_input("in.h5", a)]:
            with pytest.raises(ValueError, match="masked"):
                call(a)


@pytest.mark.gpu  # where PyTorch is
def test_the_tangent_of_a_dual_tensor_is_not_dropped():
    torch = pytest.importorskip("torch")
    with torch.autograd.forward_ad.dual_level():
        for device in ["cpu", "cuda"]:
            a = torch.eye(2, device=device)
            dual = torch.autograd.forward_ad.make_dual(a, a)
            for given in [dual, [dual, dual]]:
                with pytest.raises(ValueError, match="tangent"):
                    batchsolve.inv(given)
            assert batchsolve.inv(a).status == 0

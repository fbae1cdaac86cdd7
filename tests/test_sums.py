"""Sums, means and histograms, against NumPy."""

import itertools
import math

import numpy as np
import pytest
import scipy.special
from batchsolve import Sweep
from hypothesis import given
from hypothesis import strategies as st
from marks import every_device_option, every_type
from matrices import hermitian
from program import (
    ILL_CONDITIONED,
    NONFINITE,
    NOT_HERMITIAN,
    assert_refused,
    needs_library,
    read,
    run,
    write,
)
from staged import (
    assert_near,
    by_program,
    by_python,
    every_way,
    gradient_and_curvature,
    in_memory,
    model,
    on_grid,
    random,
)


@every_way
@pytest.mark.parametrize("axes", [(0,), (2,), (0, 2), (1,), (-1, 1), "all"], ids=str)
def test_means_over_any_axes(call, axes):
    a = random((5, 7, 60, 3, 3), "complex64") + 6 * np.eye(3, dtype="float32")
    items, found = call("inv", a), call("inv", a, mean_over=axes)
    axes = (0, 1, 2) if axes == "all" else tuple(axis % 3 for axis in axes)
    assert sorted(found) == ["count", "inverse_mean", "rcond", "residual", "status"]
    assert found["inverse_mean"].dtype == "complex128"
    assert_near(found["inverse_mean"], items["inverse"].astype(complex).mean(axes), factor=50)
    np.testing.assert_array_equal(found["rcond"], items["rcond"].min(axes))
    np.testing.assert_array_equal(found["residual"], items["residual"].max(axes))
    np.testing.assert_array_equal(found["count"], np.ones((5, 7, 60), int).sum(axes), strict=True)


@in_memory
@every_type
def test_every_result_of_every_operation_is_summed(call, dtype):
    a, b = hermitian((6, 2), 4, dtype) + 12 * np.eye(4, dtype=dtype), random((6, 2, 4), dtype)
    weights = random((6, 1), "float32")
    for operation in "eigh", "svd", "inv", "solve", "lstsq", "cholesky", "slogdet":
        operands = (a, b) if operation in ("solve", "lstsq") else (a,)
        found = call(operation, *operands, sum_over=0, weights=weights)
        for name, each in call(operation, *operands).items():
            if name not in ("status", "residual", "rcond"):
                expected = np.tensordot(weights[:, 0].astype(float), each, 1)
                assert_near(found[f"{name}_sum"], expected, factor=100)


@needs_library
@given(st.lists(st.sampled_from([1, 2, 3, 17]), max_size=4), st.data())
def test_the_program_and_the_library_agree_in_every_bit(batch, data):
    axes = [axis for axis in range(len(batch)) if data.draw(st.booleans())] or "all"
    spread = [length if data.draw(st.booleans()) else 1 for length in batch]
    a, weights = hermitian(spread, 2, "float64"), 1 + random(batch) ** 2
    options = {"device": "cpu", "shift": random(batch), "weights": np.asarray(weights)}
    options |= {"mean_over": axes, "values_only": True}
    memory = data.draw(st.sampled_from(["64K", "1M"]))
    stored = by_program("eigh", a, None, options | {"memory": memory})
    for name, each in by_python("eigh", a, None, options).items():
        np.testing.assert_array_equal(stored[name], each, strict=True)
    axes = tuple(range(len(batch)) if axes == "all" else axes)
    values = np.linalg.eigvalsh(a) + options["shift"][..., None]
    weights = np.asarray(weights)[..., None]
    assert_near(stored["eigenvalues_mean"], (weights * values).sum(axes) / weights.sum(axes))


def tree_sum(leaves):
    """The left subtree has the largest power of two of leaves that leaves some for the right."""
    if len(leaves) == 1:
        return leaves[0]
    left = 1 << (len(leaves) - 1).bit_length() - 1
    return tree_sum(leaves[:left]) + tree_sum(leaves[left:])


@every_device_option
@pytest.mark.parametrize("memory", ["2G", "3M"])
def test_the_order_of_the_additions_is_that_of_the_file_format(folder, device, memory):
    values = random((2, 150 * 256 + 7)) * 10.0 ** np.round(random((2, 150 * 256 + 7), seed=1))
    write("in.h5", A=values[..., None, None])
    flags = ["--values-only", "--sum-over", 1, "--memory", memory, *device]
    assert run("eigh", "in.h5", "out.h5", *flags).returncode == 0
    found = read("out.h5")[0]["eigenvalues_sum"][:, 0]
    leaves = [np.cumsum(values[:, at : at + 256], axis=1)[:, -1] for at in range(0, 38407, 256)]
    assert found.tolist() == tree_sum(leaves).tolist()


@in_memory
def test_a_long_sum_keeps_its_digits(call):
    a = 0.1 + 1e-3 * random((300_000, 1, 1))
    found = call("eigh", a, sum_over=0, values_only=True)["eigenvalues_sum"]
    assert_near(found, [math.fsum(a.ravel())], factor=2)


@every_way
def test_a_failed_item_shows_in_its_sum(call):
    a = hermitian((3, 600), 3, "float64")
    a[1, 400, 0, 1] += 1
    a[1, 599] = np.nan
    weights = np.ones((3, 600)) + np.arange(600)
    weights[2, 0] = np.inf
    is_ok = np.ones((3, 600), bool)
    is_ok[[1, 1, 2], [400, 599, 0]] = False
    counted = np.where(is_ok, weights, 0)[..., None]
    expected = (np.linalg.eigvalsh(np.nan_to_num(a)) * counted).sum(1) / counted.sum(1)
    options = {"values_only": True, "mean_over": 1, "weights": weights}
    found, skipped = call("eigh", a, **options), call("eigh", a, **options, skip_failed=True)
    assert found["status"].tolist() == skipped["status"].tolist() == [0, NOT_HERMITIAN, NONFINITE]
    assert np.isnan(found["eigenvalues_mean"][1:]).all()
    assert_near(found["eigenvalues_mean"][0], expected[0])
    assert_near(skipped["eigenvalues_mean"], expected)
    assert (found["count"].tolist(), skipped["count"].tolist()) == ([600] * 3, [600, 598, 599])


@every_way
def test_a_retried_item_counts_once(call):
    a = np.tile(np.eye(2), (40, 1, 1))
    a[::7], a[3] = [[1, 1], [1, 1 + 2.0**-49]], [[1, 1], [1, 1 + 2.0**-52]]
    items = call("inv", a, shift=0)
    found = call("inv", a, shift=0, sum_over="all", skip_failed=True)
    assert (found["status"], found["count"]) == (ILL_CONDITIONED, 39)
    assert_near(found["inverse_sum"], np.nansum(items["inverse"], 0))


@every_way
def test_a_sum_without_a_value_is_not_ok(call):
    a = np.full((2, 2, 1, 1), 1e308) * np.array([1, 1e-9])[:, None, None, None]
    found = call("eigh", a, sum_over=1)
    assert found["status"].tolist() == [NONFINITE, 0]
    assert np.isnan(found["eigenvalues_sum"][0]).all()
    assert call("eigh", a[1], mean_over=0, weights=np.array([1.0, -1.0]))["status"] == NONFINITE
    found = call("slogdet", np.array([np.eye(2), np.zeros((2, 2))]), sum_over=0)
    assert (found["status"], found["logabsdet_sum"]) == (0, -np.inf)


@every_way
def test_sums_of_an_empty_batch(call):
    found = call("inv", np.zeros((2, 0, 3, 3)), sum_over=1)
    np.testing.assert_array_equal(found["inverse_sum"], np.zeros((2, 3, 3)), strict=True)
    assert found["count"].tolist() == found["status"].tolist() == [0, 0]
    found = call("eigh", np.zeros((2, 0, 3, 3)), sum_over=0, histogram=(0, 1, 2))
    assert (found["histogram"].shape, found["edges"].tolist()) == ((0, 2), [0, 0.5, 1])


def binned(values, amounts, edges):
    """The sums of `amounts` below, in and above the bins, for each of their other axes."""
    slots = np.searchsorted(edges, values, "right") - (values == edges[-1])
    return np.einsum("...k,...ks->...s", amounts, slots[..., None] == np.arange(len(edges) + 1))


def slots_of(found, stem=""):
    ends = (found[f"{stem}{name}"][..., None] for name in ("below", "above"))
    return np.concatenate([next(ends), found[f"{stem}histogram"], next(ends)], -1)


@every_way
def test_histograms_of_values_and_of_their_properties(call):
    h, slopes = on_grid(model(), 20, 31)
    w, v = np.linalg.eigh(h)
    gradient, curvature = gradient_and_curvature(h, slopes)
    options = {"project": "basis", "derivatives": True, "histogram": (-5, 6.5, 23)}
    found = call("eigh", model(), grid=(20, 31), **options)
    edges = np.linspace(-5, 6.5, 24)
    np.testing.assert_array_equal(found["edges"], edges)
    assert_near(slots_of(found), binned(w, np.ones_like(w), edges).mean((0, 1)))
    for stem, each in [
        ("projections", abs(v) ** 2),
        ("gradient", gradient),
        ("curvature", curvature),
    ]:
        values = w.reshape(20, 31, *[1] * (each.ndim - 3), 3)
        assert_near(
            slots_of(found, f"{stem}_"), binned(values, each, edges).mean((0, 1)), factor=1e5
        )


@in_memory
@pytest.mark.parametrize("bins", [(-7, 17, 1200), (0.1, 0.7, 6), (0, 1, 1), (1e-3, 1e9, 70_001)])
def test_values_on_the_edges_go_where_numpy_puts_them(call, bins):
    edges = np.linspace(bins[0], bins[1], bins[2] + 1)[:: 1 + bins[2] // 2000]
    values = np.r_[edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)]
    values = values[np.abs(values) > 1e-300]
    found = call("eigh", values[:, None, None], histogram=bins, sum_over="all")
    np.testing.assert_array_equal(found["histogram"], np.histogram(values, bins[2], bins[:2])[0])
    assert (found["below"], found["above"]) == ((values < bins[0]).sum(), (values > bins[1]).sum())


@every_way
@pytest.mark.parametrize("width", [1e-3, 0.3, 50])
def test_broadened_singular_values(call, width):
    a, weights = random((40, 2, 6, 4)), 1 + random((40, 1)) ** 2
    edges = np.r_[-np.inf, np.linspace(1, 3, 11), np.inf]
    values = np.linalg.svd(a, compute_uv=False)[..., :3, None]
    shares = np.diff(scipy.special.ndtr((edges - values) / width)).sum(-2)
    options = {"histogram": (1, 3, 10), "broadening": width, "subset": (0, 3), "mean_over": 0}
    found = call("svd", a, weights=weights, **options)
    assert_near(slots_of(found), np.average(shares, 0, weights[:, 0]), factor=1e4)


@every_way
def test_a_local_green_function(call):
    z = np.array([0.1 + 0.2j, 3 + 0.5j, -1j]).reshape(3, 1, 1)
    green = np.linalg.inv(z[..., None, None] * np.eye(3) - on_grid(model(), 9, 40)[0])
    for axes in (1, 2), (0, 1):
        found = call("inv", model(), grid=(9, 40), scale=-1, shift=z, mean_over=axes, diagonal=True)
        assert_near(found["inverse_diagonal_mean"], np.einsum("...ii->...i", green).mean(axes))


def chern_insulator(mass):
    """The model of Qi, Wu and Zhang: sin x σx + sin y σy + (mass + cos x + cos y) σz."""
    x, y, z = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
    hops = [(z - 1j * sign * pauli) / 2 for pauli, sign in itertools.product([x, y], [1, -1])]
    lattice = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]], float)
    return Sweep(np.array([mass * z, *hops]), lattice=lattice)


@every_way
@pytest.mark.parametrize(("mass", "number"), [(1, -1), (-1, 1), (3, 0)])
def test_a_chern_insulator_gives_its_integer(call, mass, number):
    expected = gradient_and_curvature(*on_grid(chern_insulator(mass), 40, 40))[1]
    assert expected[..., 0, 1, 0].mean() / (2 * np.pi) == pytest.approx(number, abs=1e-6)
    options = {"grid": (40, 40), "derivatives": True, "values_only": True, "mean_over": "all"}
    found = call("eigh", chern_insulator(mass), **options)["curvature_mean"]
    assert found[0, 1] / (2 * np.pi) == pytest.approx([number, -number], abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("inv --mean-over 2", ["axis 2", "(3, 5)"]),
        ("inv --sum-over 1,-1", ["axis -1 twice", "(3, 5)"]),
        ("inv --sum-over x", ["--sum-over got 'x'"]),
        ("inv --sum-over 0 --mean-over 1", ["only one"]),
        ("inv --sum-over 0 --weights /three", ["weights has shape (3,)", "(3, 5)"]),
        ("inv --sum-over 0 --weights /complex", ["complex"]),
        ("inv --weights /five", ["--weights is only for"]),
        ("inv --skip-failed", ["--skip-failed is only for"]),
        ("inv --sum-over 0 --keep-ill-conditioned", ["--keep-ill-conditioned"]),
        ("inv --sum-over 0 --items 0:4", ["--items", "(3, 5)"]),
        ("inv --histogram 0:1:2", ["--histogram"]),
        ("eigh --broadening 0.1", ["--broadening is only for"]),
        ("eigh --histogram 0:1:4 --rows 1", ["--rows", "--histogram"]),
        *[
            (f"eigh --histogram {bins}", [f"got '{bins}'"])
            for bins in ["1:0:5", "0:1:0", "0:1", "0:inf:3", "0:1:2.5", "1:1.0000000000000002:4"]
        ],
    ],
)
def test_refusals(folder, arguments, words):
    arrays = {"three": np.ones(3), "five": np.ones(5), "complex": np.ones(5, complex)}
    write("in.h5", A=hermitian((3, 5), 2, "float64"), **arrays)
    operation, *flags = arguments.split()
    assert_refused(run(operation, "in.h5", "out.h5", *flags), *words)
    assert [each.name for each in folder.iterdir()] == ["in.h5"]


@in_memory
def test_a_mean_whose_weights_cancel_or_underflow_is_not_ok(call):
    a = np.tile(np.diag([1e-30, 2e-30]), (4, 3, 1, 1))
    weights = np.array([np.exp([-740, -741, -742]), 3 * [1e-300], [0.1, 0.2, -0.3], 3 * [1e-200]])
    found = call("eigh", a, values_only=True, weights=weights, mean_over=[1])
    assert found["status"].tolist() == 3 * [NONFINITE] + [0]
    assert_near(found["eigenvalues_mean"][3], [1e-30, 2e-30])
    assert call("slogdet", a, weights=np.array(1e307), sum_over="all")["status"] == NONFINITE

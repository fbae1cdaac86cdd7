"""One suite for every method, type and size, against NumPy."""

import itertools

import numpy as np
import pytest
from eigh_reference import assert_eigenpairs
from hypothesis import given, settings
from hypothesis import strategies as st
from marks import every_type
from matrices import (
    PUZZLE,
    TYPES,
    count_graded,
    eps,
    hard_hermitian,
    hermitian,
    is_complex,
    with_spectrum,
)
from program import INACCURATE, NONFINITE, NOT_HERMITIAN, assert_same_bits, eigh
from public import public_file

GPU_METHODS = ["fused", "block", "syevj", "syevd"]
# Both sides of each size at which a method changes its kernel or routine.
SIZES = {
    "fused": range(1, 33),
    "block": [1, 2, 3, 32, 33, 64, 65, 128, 129, 256, 257, 512],
    "syevj": [1, 2, 5, 16, 32, 33, 64],
    "syevd": [1, 2, 5, 16, 32, 33, 65, 130],
    "simd": [1, 2, 3, 4, 8, 15, 16],
    "lapack": [1, 2, 3, 4, 8, 16, 25, 26, 32, 33, 65, 130],
}


def case(method, *more):
    return pytest.param(method, *more, marks=[pytest.mark.gpu] if method in GPU_METHODS else [])


def ranks_for(method):
    return 2 if method in GPU_METHODS else 3


def few_sizes(method):
    return [7] if method in ("fused", "simd") else [7, 40]


def allowed_retries(method, a):
    """Retries must not hide a fault of ours. NVIDIA's routines may need one for a hard item."""
    return count_graded(a) + (4 if method in ("syevj", "syevd") else 0)


every_method = pytest.mark.parametrize("method", [case(method) for method in SIZES])
small_and_large = pytest.mark.parametrize(
    ("method", "n"), [case(method, n) for method in SIZES for n in few_sizes(method)]
)


@every_type
@pytest.mark.parametrize(("method", "n"), [case(m, n) for m in SIZES for n in SIZES[m]])
def test_random_and_hard_matrices(method, n, dtype):
    hard = np.array(list(hard_hermitian(n, dtype).values()))
    a = np.concatenate([hard, hermitian(110 if n <= 33 else 5, n, dtype)])
    output = eigh(a, "--method", method)
    assert output.summary["method"] == method
    assert output["eigenvectors"].dtype == dtype
    assert output["eigenvalues"].dtype == np.finfo(dtype).dtype
    assert_eigenpairs(a, output)
    assert output.summary["retries"] <= allowed_retries(method, hard)


@pytest.mark.gpu
@pytest.mark.parametrize("n", [33, 34, 35, 40, 41])
def test_float32_stays_fused_for_longer(n):
    hard = np.array(list(hard_hermitian(n, "float32").values()))
    a = np.concatenate([hard, hermitian(20, n, "float32")])
    output = eigh(a)
    assert output.summary["method"] == ("fused" if n <= 40 else "block")
    assert output.summary["retries"] <= count_graded(hard)
    assert_eigenpairs(a, output)
    top = eigh(a, "--values-only", "--subset", "-3:")["eigenvalues"]
    assert np.array_equal(top[len(hard) :], output["eigenvalues"][len(hard) :, -3:])


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("method", [case("syevd"), case("lapack")])
def test_nearly_equal_values_still_ascend(method, dtype):
    rng, index = np.random.default_rng(0), np.arange(130)
    spectra = [
        index // 3 - 1.0,
        1 + 4 * eps(dtype) * index,
        np.geomspace(1, eps(dtype), 130),
        index == 0,
    ]
    a = np.array(
        [with_spectrum(rng, each, dtype) for each in spectra * (50 if method == "syevd" else 3)],
        dtype,
    )
    assert np.all(np.diff(eigh(a, "--method", method)["eigenvalues"]) >= 0)


@every_type
@every_method
def test_ranks_and_blocks_do_not_change_the_results(method, dtype):
    a = np.concatenate([list(hard_hermitian(9, dtype).values()), hermitian(3000, 9, dtype)])
    alone = eigh(a, "--method", method)
    memory = "256M" if method in ("syevj", "syevd") else "200K"
    spread = eigh(a, "--method", method, "--memory", memory, ranks=ranks_for(method))
    assert spread.summary["block_items"] < alone.summary["block_items"]
    assert_eigenpairs(a, spread)
    assert_same_bits(alone, spread)


@every_type
@small_and_large
def test_only_the_named_triangle_is_read(method, n, dtype):
    a = np.concatenate([list(hard_hermitian(n, dtype).values()), hermitian(20, n, dtype)])
    for uplo, order in [
        ("lower", "row"),
        ("upper", "row"),
        ("lower", "column"),
        ("upper", "column"),
    ]:
        unread = np.triu(np.ones((n, n), bool), 1)
        spoiled = np.where(unread if uplo == "lower" else unread.T, np.nan, a).astype(dtype)
        stored = spoiled if order == "row" else np.swapaxes(spoiled, 1, 2)
        output = eigh(stored, "--method", method, "--uplo", uplo, "--order", order)
        if order == "column":
            output.datasets["eigenvectors"] = np.swapaxes(output["eigenvectors"], 1, 2)
        assert_eigenpairs(a, output, uplo=uplo)
        assert output.summary["retries"] <= allowed_retries(method, a)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@small_and_large
def test_subsets_values_and_phases(method, n, dtype):
    a = np.concatenate([hermitian(40, n, dtype), [hard_hermitian(n, dtype)["block diagonal"]]])
    for flags, expected in [
        (["--values-only"], {}),
        (["--values-only", "--subset", "2:5"], {"subset": (2, 5)}),
        (["--subset", ":3", "--phase", "first"], {"subset": (0, 3), "phase": "first"}),
        (
            ["--subset", f"{n - 2}:", "--phase", "last", "--order", "column"],
            {"subset": (n - 2, n), "phase": "last"},
        ),
        (["--no-check"], {}),
    ]:
        by_columns = "column" in flags
        output = eigh(np.swapaxes(a, 1, 2) if by_columns else a, "--method", method, *flags)
        assert ("eigenvectors" in output.datasets) == ("--values-only" not in flags)
        assert ("residual" in output.datasets) == ("--no-check" not in flags)
        if by_columns:
            output.datasets["eigenvectors"] = np.swapaxes(output["eigenvectors"], 1, 2)
        assert_eigenpairs(a, output, **expected)
        assert output.summary["retries"] == 0


@every_type
@small_and_large
def test_a_bad_item_gets_its_status_and_changes_no_other(method, n, dtype):
    clean = hermitian(70, n, dtype)
    a, expected = clean.copy(), np.zeros(70, np.uint8)
    a[0, 1, 0], a[5, 0, n - 1], a[69, 2, 2] = np.nan, np.inf, -np.inf
    a[6] = np.finfo(dtype).max / 2  # finite, but its largest eigenvalue is not
    a[7, 3, 3] += complex(0, np.nan) if is_complex(dtype) else np.nan
    expected[[0, 5, 6, 7, 69]] = NONFINITE
    a[33, 0, 1] += 2 * np.sqrt(eps(dtype)) * np.abs(a[33]).max()
    a[34] = a[34] + 1j * np.eye(n) if is_complex(dtype) else np.tril(a[34])
    expected[[33, 34]] = NOT_HERMITIAN
    bad = expected != 0

    output = eigh(a, "--method", method, code=3)
    assert np.array_equal(output["status"], expected)
    assert_same_bits(output, eigh(clean, "--method", method), ~bad)
    unchecked = eigh(a, "--method", method, "--no-check", "--values-only", code=3)
    assert np.array_equal(unchecked["status"], expected)
    for results in [
        *(output[name] for name in ["eigenvalues", "eigenvectors", "residual"]),
        unchecked["eigenvalues"],
    ]:
        assert np.all(np.isnan(results[bad]))


@every_method
def test_the_hermitian_test_is_relative_to_the_largest_entry(method):
    a = np.tile(np.diag([1e6, 2e5, 3e5]), (2, 1, 1))
    a[:, 1, 2] = np.sqrt(eps("float64")) * 1e6 * np.array([0.99, 1.01])
    output = eigh(a, "--method", method, code=3)
    assert list(output["status"]) == [0, NOT_HERMITIAN]
    assert_eigenpairs(a, output, good=slice(1))


@small_and_large
def test_an_item_that_fails_its_check_is_retried(method, n):
    a = hermitian(50, n, "complex64")
    output = eigh(a, "--method", method, "--tolerance", 2 * eps("float32"))
    assert (output.summary["retries"] > 0) == (output.summary["device"] == "cpu")
    assert output["residual"].max() <= 2 * eps("float32")
    assert_eigenpairs(a, output)


@pytest.mark.parametrize("flags", [[], ["--values-only"]], ids=["vectors", "values"])
@small_and_large
def test_an_item_that_fails_its_retry_is_inaccurate(method, n, flags):
    a = np.array([np.zeros((n, n)), hermitian((), n, "float32")], "float32")
    output = eigh(a, "--method", method, "--tolerance", 1e-30, *flags, code=3)
    assert list(output["status"]) == [0, INACCURATE]
    assert output.summary["retries"] == 1
    assert np.all(np.isnan(output["eigenvalues"][1]))
    assert 0 < output["residual"][1] < 1e-6


@every_method
def test_values_that_underflow_are_not_called_ok(method):
    a = np.array([[[3, 1], [1, 2]], [[3, 0], [0, 2]]], "float32") * np.float32(2.0**-149)
    output = eigh(a, "--method", method, code=3)
    assert list(output["status"]) == [INACCURATE, 0]
    assert np.array_equal(output["eigenvalues"][1], np.sort(np.diag(a[1])))


@every_method
def test_the_puzzling_four_by_four(method):
    a = PUZZLE.astype("complex64")
    output = eigh(a, "--method", method)
    assert_eigenpairs(a, output)
    exact = np.linalg.eigvalsh(a.astype("complex128"))
    assert np.allclose(exact, [-8.74e6, -2.5e5, 1.2483e8, 6.7297e11], rtol=1e-4, atol=2e4)
    assert np.abs(output["eigenvalues"] - exact).max() <= 10 * eps("float32") * exact[-1]
    last = [-0.28470 - 0.03835j, 0.24549 + 0.06193j, -0.45513 + 0.04833j, 0.80243]
    assert np.abs(output["eigenvectors"][:, 3] - last).max() < 1e-5


@every_method
@pytest.mark.parametrize("batch", [(), (0,), (1,), (2, 0, 3), (2, 1, 3)], ids=str)
def test_batch_shapes_and_fewer_items_than_ranks(method, batch):
    a = hermitian(batch, 3, "complex64")
    output = eigh(a, "--method", method, ranks=ranks_for(method))
    assert output["eigenvectors"].shape == a.shape
    assert np.shape(output["status"]) == np.shape(output["residual"]) == batch
    assert_eigenpairs(a, output)


@every_method
def test_three_million_items(method):
    a = hermitian(3_000_000, 2, "float32")
    output = eigh(a, "--method", method)
    mean = (a[:, 0, 0].astype(float) + a[:, 1, 1]) / 2
    radius = np.hypot(a[:, 0, 0] - mean, a[:, 0, 1])
    error = np.abs(output["eigenvalues"] - (mean[:, None] + radius[:, None] * [-1, 1]))
    assert np.all(error <= 14 * eps("float32") * (np.abs(mean) + radius)[:, None])
    assert_eigenpairs(a, output, good=slice(-1, None, -997))


@pytest.mark.gpu
@every_type
@pytest.mark.parametrize("n", [1024, 1025])
def test_both_sides_of_the_change_to_streams(n, dtype):
    a = hermitian(5, n, dtype)
    output = eigh(a, "--device", "gpu")
    assert output.summary["retries"] == 0
    assert_eigenpairs(a, output, good=slice(0, None, 4))


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("n", "method"), [(1, "fused"), (32, "fused"), (33, "block"), (512, "block"), (513, "syevd")]
)
def test_auto_takes_the_gpu_and_its_fastest_method(n, method):
    summary = eigh(hermitian(3, n, "float64")).summary
    assert (summary["device"], summary["method"]) == ("gpu", method)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_every_method_gives_the_same_vectors(dtype):
    a = hermitian(50, 6, dtype)
    outputs = [eigh(a, "--method", method) for method in SIZES]
    for left, right in itertools.combinations(outputs, 2):
        assert np.abs(left["eigenvectors"] - right["eigenvectors"]).max() < 1000 * eps(dtype)


@every_method
def test_bands_of_silicon(method):
    lines = public_file("batches/wannier/silicon_hr.dat").read_text().splitlines()
    orbitals, cells = int(lines[1]), int(lines[2])
    numbers = np.array(" ".join(lines[3:]).split(), float)
    degeneracy, terms = numbers[:cells], numbers[cells:].reshape(cells, orbitals, orbitals, 7)
    hopping = np.swapaxes(terms[..., 5] + 1j * terms[..., 6], 1, 2) / degeneracy[:, None, None]
    points = np.stack(np.meshgrid(*3 * [np.arange(12) / 12], indexing="ij"), axis=-1)
    a = np.tensordot(np.exp(2j * np.pi * points @ terms[:, 0, 0, :3].T), hopping, 1)
    output = eigh(a, "--method", method, ranks=ranks_for(method))
    assert np.abs(output["eigenvalues"] - np.linalg.eigvalsh(a)).max() < 1e-12
    assert output["eigenvalues"][..., 3].max() < output["eigenvalues"][..., 4].min()  # the gap
    assert_eigenpairs(a, output)


@pytest.mark.parametrize("method", [case("fused"), case("lapack")])
@settings(max_examples=15)
@given(data=st.data())
def test_scaling_by_a_power_of_two_is_exact(method, data):
    dtype, n = data.draw(st.sampled_from(TYPES)), data.draw(st.integers(1, 32))
    a = hermitian(4, n, dtype, seed=data.draw(st.integers(0, 2**32)))
    a[np.random.default_rng(n).random(a.shape) < data.draw(st.floats(0, 1))] = 0
    factor = np.finfo(dtype).dtype.type(2.0 ** data.draw(st.integers(-60, 60)))
    output = eigh(np.array([a, a * factor]), "--method", method, "--uplo", "upper")
    assert_eigenpairs(np.array([a, a * factor]), output, uplo="upper")
    assert np.array_equal(output["eigenvalues"][0] * factor, output["eigenvalues"][1])
    assert np.array_equal(output["eigenvectors"][0], output["eigenvectors"][1])

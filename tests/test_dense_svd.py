"""svd and dense lstsq, against NumPy."""

import numpy as np
import pytest
from dense_cases import (
    BLOCK,
    CPU,
    CUSOLVER,
    FUSED,
    JACOBI,
    SHAPES,
    STAGED_SHAPES,
    assert_close,
    cases,
    dense,
    every_method,
    extremes,
    general,
    wide,
)
from eigh_reference import pivots
from marks import every_type
from matrices import adjoint, count_graded, eps, hard_hermitian
from program import (
    NONFINITE,
    assert_same_bits,
)
from systems import sides

fit_method = pytest.mark.parametrize("method", [CPU, JACOBI, BLOCK, CUSOLVER])


def rank_deficient(shape, dtype):
    m, n = shape
    rank = min(shape) // 2
    return [
        np.zeros(shape),
        np.ones(shape),
        np.eye(m, n),
        wide(general(1, (m, rank), dtype))[0] @ wide(general(1, (rank, n), dtype, 1))[0],
    ]


@every_type
@cases("shape", (CPU, SHAPES), (FUSED, [*SHAPES[:-1], (4, 4), (16, 16), (32, 32)]), *STAGED_SHAPES)
def test_svd(method, shape, dtype):
    special = [
        matrix[: shape[0], : shape[1]]
        for name, matrix in hard_hermitian(max(shape), dtype).items()
        if name not in ("huge", "tiny", "near overflow")
    ]
    a = np.concatenate([general(12, shape, dtype), rank_deficient(shape, dtype), special]).astype(
        dtype
    )
    factors, k, bound = extremes(len(a), dtype), min(shape), (2 * max(shape) + 10) * eps(dtype)
    u, s, _ = np.linalg.svd(wide(a), full_matrices=False)
    output, values_only = (
        dense("svd", a * factors, *method),
        dense("svd", a * factors, *method, "--values-only"),
    )
    assert output.summary["retries"] <= count_graded(a)
    assert set(values_only.datasets) == {"S", "status", "residual"}
    for found in [output["S"], values_only["S"]]:
        assert np.all(np.diff(found) <= 0) and np.all(found >= 0)
        assert_close(found / factors[:, 0], s, bound)
    left, right = wide(output["U"]), wide(output["Vh"])
    # LAPACK drops entries of the bidiagonal that are up to 50 eps of their neighbours.
    assert_close(
        left * (output["S"] / factors[:, 0])[:, None] @ right, wide(a), bound + 50 * eps(dtype)
    )
    assert np.abs(adjoint(left) @ left - np.eye(k)).max() < bound
    assert np.abs(right @ adjoint(right) - np.eye(k)).max() < bound
    component = np.take_along_axis(u, pivots(left, "largest", dtype)[0], axis=-2)
    assert_close(left[:12], (u * np.exp(-1j * np.angle(component)))[:12], 300 * bound)


@every_type
@cases(
    "shape",
    (CPU, SHAPES),
    (JACOBI, [*SHAPES[:4], (8, 3), (5, 8)]),
    (BLOCK, [(16, 11), (32, 17)]),
    *STAGED_SHAPES,
)
def test_lstsq(method, shape, dtype):
    a = np.concatenate([general(8, shape, dtype), rank_deficient(shape, dtype)]).astype(dtype)
    b, factors = sides((len(a), shape[0], 2), dtype), extremes(len(a), dtype)
    output = dense("lstsq", a * factors, *method, b=b * factors)
    expected = [
        np.linalg.lstsq(wide(m), wide(side), max(shape) * eps(dtype))
        for m, side in zip(a, b, strict=True)
    ]
    assert list(output["rank"]) == [rank for _, _, rank, _ in expected]
    condition = np.array([s[0] / s[rank - 1] if rank else 1 for _, _, rank, s in expected])
    assert_close(output["x"], np.array([x for x, *_ in expected]), 50 * eps(dtype) * condition**2)


@every_method
def test_bad_items_of_svd(method):
    clean = general(20, (5, 3), "float32")
    a = clean.copy()
    a[1, 4, 2], a[2] = np.nan, np.finfo("float32").max / 2
    output = dense("svd", a, *method, code=3)
    assert list(output["status"][:4]) == [0, NONFINITE, NONFINITE, 0]
    assert all(np.isnan(output[name][1:3]).all() for name in ["U", "S", "Vh", "residual"])
    assert_same_bits(output, dense("svd", clean, *method), np.r_[0, 3:20])


@fit_method
def test_lstsq_cuts_at_rcond_and_screens_both_operands(method):
    u, _, vh = np.linalg.svd(general(4, (7, 4), "complex128"), full_matrices=False)
    a, b = u * [1, 0.5, 1e-3, 1e-7] @ vh, sides((4, 7), "complex128")
    a[1, 0, 0], b[2, 6] = np.nan, np.inf
    for rcond, rank in [(1e-9, 4), (1e-5, 3), (1e-2, 2)]:
        output = dense("lstsq", a, *method, "--rcond", rcond, b=b, code=3)
        assert list(output["status"]) == [0, NONFINITE, NONFINITE, 0]
        assert list(output["rank"]) == [rank, -1, -1, rank]
        assert np.allclose(output["x"][3], np.linalg.lstsq(a[3], b[3], rcond)[0], rtol=1e-6)


@pytest.mark.parametrize("method", [CPU, CUSOLVER])
def test_a_tall_fit_in_single_precision_keeps_its_rank(method):
    t = np.linspace(0, 100, 100_000, dtype="float32")
    a = np.array([np.c_[np.ones_like(t), t], np.c_[t, 3 * t]])
    output = dense("lstsq", a, *method, b=5 + t / 10)
    assert list(output["rank"]) == [2, 1]
    assert np.allclose(output["x"][0], [5, 0.1], rtol=1e-3)


@fit_method
def test_a_tiny_rcond_keeps_tiny_singular_values(method):
    a, b = np.diag(np.array([1, 1e-16], "float32")), np.ones(2, "float32")
    assert np.allclose(dense("lstsq", a, *method, "--rcond", 1e-18, b=b)["x"], [1, 1e16])

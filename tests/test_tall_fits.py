"""The method `fused` of lstsq, against NumPy in double precision."""

import numpy as np
import pytest
from dense_cases import dense
from matrices import eps, normal
from program import NONFINITE, needs_library
from test_scaled import assert_fits, banded, call, solved, sound

pytestmark = [
    needs_library,
    pytest.mark.gpu,
    pytest.mark.parametrize("dtype", ["float32", "complex64"]),
]
FUSED = {"device": "gpu", "method": "fused"}


@pytest.mark.parametrize("shape", [(1, 1), (5, 2), (100, 3), (9, 4), (30, 6), (8, 8), (3000, 7)])
def test_x_is_the_rounded_solution_at_any_scale(shape, dtype):
    rng = np.random.default_rng(shape)
    scales = 2.0 ** np.linspace(-100, 100, 11)[:, None, None]
    a = ((normal(rng, (11, *shape), dtype) + 4 * np.eye(*shape)) * scales).astype(dtype)
    b = (normal(rng, (11, shape[0], 3), dtype) * scales[::-1] ** 0.2).astype(dtype)
    found, x = solved("lstsq", a, b, **FUSED), np.linalg.pinv(a.astype(complex)) @ b
    assert (found.retries, set(found.rank)) == (0, {shape[1]})
    assert np.all(np.abs(found.x - x) <= 2 * eps(dtype) * np.abs(x).max(1, keepdims=True))
    assert 0 < found.residual.max() <= eps(dtype)
    assert np.array_equal(solved("lstsq", a[3], b[3], no_check=True, **FUSED).x, found.x[3])
    assert np.array_equal(solved("lstsq", a[3:4], b, **FUSED).x[3], found.x[3])
    by_columns = dense("lstsq", a.mT, "--order", "column", "--method", "fused", b=b.mT)
    assert np.array_equal(by_columns["x"].mT, found.x)


@pytest.mark.parametrize("make", [sound, banded])
def test_rows_and_columns_in_any_units(make, dtype):
    assert_fits(FUSED, dtype, make, np.asarray, [(3, 2), (12, 5), (40, 8)])


def test_bad_items_and_a_cut_off(dtype):
    a, b = np.tile(np.eye(6, 2, dtype=dtype), (5, 1, 1)), np.ones((5, 6), dtype)
    a[0, 5, 1], b[1, 4], a[2, 1, 1], a[3, 1, 1] = np.nan, np.inf, 2.0**-10, 2.0**-70
    found = call("lstsq", a, b)
    assert (found.method, found.status.tolist()) == ("fused", [NONFINITE] * 2 + [0] * 3)
    assert np.isnan(found.x[:2]).all()
    assert found.rank.tolist() == [-1, -1, 2, 1, 2]
    assert found.x[2:].tolist() == [[1, 1024], [1, 0], [1, 1]]
    assert solved("lstsq", a[2], b[2], rcond=0.01, **FUSED).x.tolist() == [1, 0]

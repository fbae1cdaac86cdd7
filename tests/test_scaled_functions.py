"""sqrtm and logm of general matrices whose entries differ widely in size, against mpmath."""

import mpmath
import numpy as np
import pytest
from marks import every_device
from matrices import normal
from program import needs_library
from staged import by_python

pytestmark = needs_library
FUNCTIONS = {"sqrtm": ("root", mpmath.sqrt), "logm": ("logarithm", mpmath.log)}


def exact_functions(a):
    with mpmath.workdps(250):
        values, vectors = mpmath.eig(mpmath.matrix(a.tolist()))
        values = [z.real if abs(z.imag) < 1e-100 * abs(z) else z for z in values]
        inverse = vectors**-1
        return {
            operation: np.array(
                (vectors * mpmath.diag([f(z) for z in values]) * inverse).tolist(), complex
            )
            for operation, (_, f) in FUNCTIONS.items()
        }


def share_that_is_ok(device, a):
    """Returns the share for each operation, and asserts that those items have correct digits."""
    exact, shares = [exact_functions(each) for each in a], []
    for operation, (name, _) in FUNCTIONS.items():
        found = by_python(operation, a, None, {"device": device})
        for i in np.flatnonzero(found["status"] == 0):
            expected = exact[i][operation]
            assert np.linalg.norm(found[name][i] - expected) <= 0.03 * np.linalg.norm(expected), i
        shares.append(np.mean(found["status"] == 0))
    return shares


@every_device
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize(
    ("scaled", "decades", "least_ok"),
    [("units", 30, 1), ("both", 6, 1), ("both", 30, 0.5), ("entries", 100, 0.1)],
)
def test_an_item_has_digits_or_fails(device, dtype, scaled, decades, least_ok):
    count, n = 150 if least_ok < 1 else 20, 4
    random = np.random.default_rng(decades)
    a = np.eye(n) + normal(random, (count, n, n), dtype) / 5
    sizes = 10 ** random.uniform(-decades / 2, decades / 2, (count, n, n))
    rows, columns = sizes[:, 0, :, None], sizes[:, 1, None, :]
    a *= {"units": rows / rows.swapaxes(1, 2), "both": rows * columns, "entries": sizes}[scaled]
    assert min(share_that_is_ok(device, a)) >= least_ok


@every_device
@pytest.mark.parametrize(
    "a",
    [
        # A cycle of three entries, each negligible alone, decides the smallest eigenvalue.
        [[1.5e-34, -1.3e9, -1.8e-45], [1.1e-46, 2.6e42, 1.3e23], [-1.1e9, -1.8e-6, 3.1e30]],
        # The rounding of the largest entry makes a defective pair of the smallest eigenvalues.
        [
            [7.6e45, -6.2e-42, 3.6e-51, 3.0e12],
            [-2.7e-35, 7.3e-2, 2.4e2, 1.9e31],
            [-1.8e-31, -2.8e27, 7.7e29, -2.6e12],
            [1.0e32, 2.7e-3, -5.5e-26, 8.9e-26],
        ],
        # Two lost eigenvalues are joined by an entry that is small only beside the largest one.
        [
            [8.04e45, 1.26e3, 1.35e47, -7.0e44],
            [-1.52e-38, 2.67e-45, 3.33e42, -5.2e-24],
            [7.49e-28, -8.99e-15, 1.12e32, -2.66e-21],
            [1.18e3, -1.92e20, -1.03e-7, 3.62e-48],
        ],
    ],
)
def test_small_values_that_the_schur_form_loses(device, a):
    changes = np.random.default_rng(0).uniform(0.9, 1.1, (10, len(a), len(a)))
    share_that_is_ok(device, a * changes)


@every_device
@pytest.mark.parametrize("no_check", [False, True])
@pytest.mark.parametrize("exponent", [-1074, -1060, -1000])
def test_matrices_of_subnormal_numbers(device, no_check, exponent):
    options = {"device": device, "no_check": no_check}
    for whole in (np.array([[4 + 1j, 1], [2j, 4]]), np.array([[3.0, 1], [1, 2]])):
        a, exact = whole * 2.0**exponent, exact_functions(whole)
        root = by_python("sqrtm", a, None, options)["root"]
        assert np.allclose(root * 2.0 ** (-exponent / 2), exact["sqrtm"], 1e-13, 0)
        logarithm = by_python("logm", a, None, options)["logarithm"]
        assert np.allclose(logarithm - exponent * np.log(2) * np.eye(2), exact["logm"], 0, 1e-12)
    inverse_root = by_python("powm", a, None, {"power": -0.5, **options})["power"]
    assert np.allclose(inverse_root @ root, np.eye(2), 0, 1e-13)

"""Grids of models with enough terms to be summed one axis at a time, against NumPy."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from batchsolve import Sweep, write_input
from marks import every_device_option
from matrices import adjoint
from program import ILL_CONDITIONED, NONFINITE, NOT_HERMITIAN, SINGULAR, solve_file
from staged import (
    assert_near,
    every_way,
    gradient_and_curvature,
    in_memory,
    on_grid,
    random,
)

CUBE = np.indices((3, 3, 3)).reshape(3, -1).T - 1.0  # its reverse is its negative


def cubic_model(n, dtype="complex128", seed=0, lattice=CUBE):
    """The terms are shuffled, so that those of a plane do not follow each other."""
    hops = random((len(lattice), n, n), dtype, seed)
    order = np.random.default_rng(seed).permutation(len(lattice))
    return Sweep((hops + adjoint(hops[::-1]))[order], lattice=lattice[order])


@every_way
@pytest.mark.parametrize(
    ("n", "dtype", "grid"),
    [
        (1, "complex128", (2, 3, 5)),
        (3, "complex64", (3, 19, 1)),
        (8, "complex128", (2, 1, 37)),
        (5, "complex128", (1, 3, 150)),
        (16, "complex64", (1, 2, 9)),
        (17, "complex128", (1, 2, 9)),
    ],
)
def test_values_and_derivatives(call, n, dtype, grid):
    sweep = cubic_model(n, dtype, lattice=CUBE * [1, 0.5, 1000])
    h, slopes = on_grid(sweep, *grid)
    found = call("eigh", sweep, grid=grid, derivatives=True, values_only=True)
    gradient, curvature = gradient_and_curvature(h, slopes)
    factor = 100 if dtype == "complex64" else 1e6  # NumPy's phases lose digits at 1000 turns
    assert_near(found["eigenvalues"], np.linalg.eigvalsh(h), dtype, factor)
    assert_near(found["gradient"], gradient, dtype, 10 * factor)
    assert_near(found["curvature"], curvature, dtype, 100 * factor)


@in_memory
@pytest.mark.parametrize("planes", [11, 15, 23, 29, 59, 63])
def test_many_planes(call, planes):
    """A GPU takes fewer items at a time for each of these, and sums the last in one step."""
    lattice = np.indices((3, planes)).reshape(2, -1).T - np.array([1.0, planes // 2])
    sweep = cubic_model(12, lattice=lattice)
    found = call("eigh", sweep, grid=(2, 70), values_only=True)
    assert_near(found["eigenvalues"], np.linalg.eigvalsh(on_grid(sweep, 2, 70)[0]), factor=1e3)


@every_way
def test_general_and_oblong_matrices(call):
    square = Sweep(random((27, 4, 4), "complex128"), lattice=CUBE)
    inverse = np.linalg.inv(on_grid(square, 2, 3, 7)[0])
    assert_near(call("inv", square, grid=(2, 3, 7))["inverse"], inverse, factor=1e5)
    oblong = Sweep(random((27, 5, 3), "complex128"), lattice=CUBE)
    values = np.linalg.svd(on_grid(oblong, 2, 3, 7)[0], compute_uv=False)
    assert_near(call("svd", oblong, grid=(2, 3, 7))["S"], values)
    assert (call("eigh", square, grid=(2, 3, 7))["status"] == NOT_HERMITIAN).all()


@in_memory
def test_a_b_with_a_lattice_of_its_own_and_sparse_terms(call):
    a, b = cubic_model(4), cubic_model(4, seed=1, lattice=2 * CUBE)
    b.basis[(b.lattice == 0).all(axis=1)] += 200 * np.eye(4)
    pairs = zip(*(on_grid(each, 2, 2, 5)[0].reshape(-1, 4, 4) for each in (a, b)), strict=True)
    values = [scipy.linalg.eigvalsh(*pair) for pair in pairs]
    assert_near(call("eigh", a, b, grid=(2, 2, 5))["eigenvalues"].reshape(-1, 4), values)
    sparse = Sweep([scipy.sparse.csr_array(term) for term in b.basis], lattice=b.lattice)
    x = np.linalg.inv(on_grid(b, 2, 2, 5)[0]).sum(axis=-1)
    assert_near(call("solve", sparse, np.ones(4), grid=(2, 2, 5))["x"], x)


@in_memory
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_terms_that_cancel_stay_hermitian_and_are_not_inverted(call, dtype):
    """H(k) is M times the product of 1 + 2 cos 2πk over the axes, which is 0 where a k is ±1/3."""
    m = random((3, 3), dtype)
    sweep = Sweep(np.tile(m @ adjoint(m) + adjoint(m @ adjoint(m)), (27, 1, 1)), lattice=CUBE)
    is_zero = (np.indices((3, 3, 6))[:2] > 0).any(axis=0) | np.isin(np.arange(6), [2, 4])
    assert not call("eigh", sweep, grid=(3, 3, 6))["status"].any()
    status = call("inv", sweep, grid=(3, 3, 6))["status"]
    assert np.array_equal(np.isin(status, [SINGULAR, ILL_CONDITIONED]), is_zero)
    assert not status[~is_zero].any()


@in_memory
@pytest.mark.parametrize("part", ["basis", "lattice"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_term_that_is_not_finite_fails_every_item(call, part, bad):
    sweep = cubic_model(2)
    getattr(sweep, part)[5, -1] = bad
    assert (call("eigh", sweep, grid=(2, 2, 5))["status"] == NONFINITE).all()


@every_device_option
def test_the_bits_do_not_depend_on_where_a_string_is_entered(folder, device):
    write_input("in.h5", cubic_model(3))
    flags = ["--grid", "3x4x23", "--derivatives", *device]
    whole = solve_file("eigh", "in.h5", *flags)
    part = solve_file("eigh", "in.h5", *flags, "--items", "29:250", "--memory", "200K", ranks=2)
    for name in ("eigenvectors", "curvature"):
        assert part[name].tobytes() == np.concatenate(np.concatenate(whole[name]))[29:250].tobytes()

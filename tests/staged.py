"""Runs one call with stages in each of the ways that users have, and NumPy's answers to compare."""

import tempfile
import warnings
from pathlib import Path

import batchsolve
import h5py
import numpy as np
import pytest
from batchsolve import Sweep, write_input
from c_plan import CPlan
from matrices import adjoint, eps, normal
from program import SANITIZED, SKIPPED, run

ARRAYS = ("scale", "shift", "offset", "project", "weights")


def text_of(name, value):
    if isinstance(value, tuple | list):
        separator = {"grid": "x", "subset": ":", "histogram": ":"}.get(name, ",")
        return separator.join("" if each is None else str(each) for each in value)
    return str(value)


def flags_of(options):
    """An array is named by a dataset of its option's name."""
    flags = []
    for name, value in options.items():
        flags.append("--" + name.replace("_", "-"))
        if value is not True:
            flags.append(f"/{name}" if isinstance(value, np.ndarray) else text_of(name, value))
    return flags


def write_job(path, operation, a, b, options):
    write_input(path, a, **{"overlap" if operation == "eigh" else "b": b})
    with h5py.File(path, "a") as file:
        for name, value in options.items():
            if isinstance(value, np.ndarray):
                file[name] = value


def has_failures(status):
    return not np.isin(status, [0, SKIPPED]).all()


def by_program(operation, a, b, options, output="out.h5"):
    """It also verifies the output, and checks the exit code."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder) / "in.h5", Path(folder) / output
        write_job(source, operation, a, b, options)
        done = run(operation, source, target, *flags_of(options))
        if done.returncode == 2:
            raise ValueError(done.stderr)
        assert done.returncode in (0, 3), done.stderr
        with batchsolve.open_results(target) as stored:
            results = {name: np.asarray(stored[name]) for name in stored}
            results["status"] = stored.status
        assert done.returncode == 3 * has_failures(results["status"])
        if (results["status"] == 0).any():
            verified = run("verify", source, target)
            assert verified.returncode == 0, verified.stdout + verified.stderr
    return results


def by_matlab_file(operation, a, b, options):
    """Such an output stores every result with its axes reversed."""
    return by_program(operation, a, b, options, "out.mat")


def by_python(operation, a, b, options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = getattr(batchsolve, operation)(a, *([] if b is None else [b]), **options)
    assert bool(caught) == has_failures(found.status)
    return {name: each for name, each in vars(found).items() if isinstance(each, np.ndarray)}


def by_c_in_column_order(operation, a, b, options):
    """C takes operands of one type, so they get the type that Python would give them."""
    arrays = {name: value for name, value in options.items() if isinstance(value, np.ndarray)}
    words = [
        name.replace("_", "-") + ("" if value is True else f"={text_of(name, value)}")
        for name, value in options.items()
        if name not in arrays
    ]
    plan = CPlan(operation, " ".join(["order=column", *words]))
    operands = {"A": a, "B" if operation == "eigh" else "b": b}
    if isinstance(a, Sweep):
        operands |= {"A": None, "basis": np.asarray(a.basis)}
        arrays |= {name: np.asarray(part, float) for name, part in a.weights().items()}
        operands["coefficients"] = a.coefficients
    elif isinstance(a, batchsolve.Csr):
        plan.bind_pattern(a.matrix_shape, a.indptr, a.indices)
        operands["A"] = a.data
    operands = {name: each for name, each in operands.items() if each is not None}
    factors = [options[name] for name in ARRAYS[:3] if name in options]
    dtype = np.result_type(*operands.values(), *factors, *[1j] * ("lattice" in arrays))
    arrays |= {name: each.astype(dtype) for name, each in operands.items()}
    arrays = {
        name: each.view("uint8") if each.dtype == bool else each for name, each in arrays.items()
    }
    plan.bind(**{name.replace("_", "-"): array for name, array in arrays.items()})
    results = plan.bind_new_results(np)
    plan.run()
    return results | ({"rows": np.array(options["rows"])} if "rows" in options else {})


def _way(function, device):
    def call(operation, a, b=None, **options):
        return function(operation, a, b, {"device": device, **options})

    marks = [pytest.mark.gpu] * (device == "gpu")
    if function in (by_python, by_c_in_column_order):
        marks.append(pytest.mark.skipif(SANITIZED, reason="the library is sanitized"))
    return pytest.param(call, id=f"{function.__name__[3:]}-{device}", marks=marks)


def ways(*functions):
    cases = [_way(function, device) for function in functions for device in ("cpu", "gpu")]
    return pytest.mark.parametrize("call", cases)


every_way = ways(by_program, by_python, by_c_in_column_order)
in_memory = ways(by_python)


def assert_near(found, expected, dtype="float64", factor=2000):
    """To within `factor` eps of the largest number."""
    assert np.shape(found) == np.shape(expected)
    limit = factor * eps(dtype) * np.abs(expected).max(initial=0)
    np.testing.assert_allclose(found, expected, rtol=0, atol=limit)


def random(shape, dtype="float64", seed=0):
    return normal(np.random.default_rng(seed), shape, dtype).astype(dtype)


def model(n=3, dtype="complex128", seed=0):
    """A Hermitian model in two dimensions, without points."""
    hops = random((3, n, n), dtype, seed)
    onsite = random((1, n, n), dtype, seed + 1)
    lattice = np.array([[1, 0], [0, 1], [2, -1]], float)
    basis = np.concatenate([onsite + adjoint(onsite), hops, adjoint(hops)])
    return Sweep(basis, lattice=np.concatenate([np.zeros((1, 2)), lattice, -lattice]))


def on_grid(sweep, *lengths):
    """Returns the matrices, and their derivatives by each coordinate."""
    points = np.moveaxis(np.indices(lengths), 0, -1) / lengths
    phases = np.exp(2j * np.pi * points @ sweep.lattice.T)
    rates = 2j * np.pi * sweep.lattice
    return (
        np.einsum("...t,tij->...ij", phases, sweep.basis),
        np.einsum("...t,ta,tij->...aij", phases, rates, sweep.basis),
    )


def gradient_and_curvature(h, slopes):
    """For eigenvalues that all differ."""
    w, v = np.linalg.eigh(h)
    velocity = adjoint(v)[..., None, :, :] @ slopes @ v[..., None, :, :]
    gaps = w[..., :, None] - w[..., None, :] + np.diag(np.full(w.shape[-1], np.inf))
    pairs = np.einsum("...anm,...bmn,...nm->...abn", velocity, velocity, gaps**-2.0)
    return np.einsum("...ann->...an", velocity).real, -2 * pairs.imag

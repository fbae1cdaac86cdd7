"""What is particular to the method `simd`. The conformance tests cover the rest."""

from pathlib import Path

import numpy as np
import pytest
from marks import every_type
from matrices import adjoint, definite, eps, hard_hermitian, hermitian
from program import assert_refused, read, run, write
from systems import sides

every_operation = pytest.mark.parametrize("operation", ["eigh", "solve", "inv", "cholesky", "svd"])


def solved(operation, method, *flags, **env):
    done = run(operation, "in.h5", "out.h5", "--force", "--method", method, *flags, env=env)
    assert done.returncode in (0, 3), done.stderr
    return read("out.h5")[0]


def instruction_set(limit):
    """The widest of this processor's, up to that limit."""
    flags = Path("/proc/cpuinfo").read_text().split()
    sets = ["portable", *["avx2"] * ("avx2" in flags), *["avx512"] * ("avx512dq" in flags)]
    return limit if limit in sets else sets[-1]


def write_mixed(dtype, n=7):
    """Ordinary items, among bad ones and ones from the whole range of the type."""
    limits = np.finfo(dtype)
    scales = 2.0 ** np.linspace(limits.minexp + 30, limits.maxexp - 30, 41)[:, None, None]
    bad = definite(3, n, dtype)
    bad[0, 2, 1], bad[1, 3], bad[2, 0, 1] = np.nan, 0, 50
    parts = [definite(41, n, dtype) * scales, bad, hermitian(9, n, dtype)]
    a = np.concatenate([*parts, list(hard_hermitian(n, dtype).values())]).astype(dtype)
    write("in.h5", A=a, b=sides((len(a), n, 2), dtype))


@every_type
@every_operation
def test_bits_depend_on_neither_the_processor_nor_the_neighbours(folder, operation, dtype):
    write_mixed(dtype)
    whole = solved(operation, "simd")
    for first, limit in [(1, "avx2"), (2, "portable"), (3, "")]:
        part = solved(operation, "simd", "--items", f"{first}:", BATCHSOLVE_SIMD=limit)
        assert f"; simd {instruction_set(limit)}" in read("out.h5")[1]["libraries"]
        for name, values in part.items():
            assert values.tobytes() == whole[name][first:].tobytes(), (name, limit)


@every_type
@every_operation
def test_statuses_are_lapacks_and_results_pass_verify(folder, operation, dtype):
    write_mixed(dtype)
    expected = solved(operation, "lapack")["status"]
    assert np.array_equal(solved(operation, "simd")["status"], expected)
    assert run("verify", "in.h5", "out.h5", "--tolerance", 20 * float(eps(dtype))).returncode == 0


@every_type
@pytest.mark.parametrize("n", [1, 2, 5, 16])
def test_solve_against_numpy(folder, dtype, n):
    a, b = sides((37, n, n), dtype), sides((1, n, 3), dtype, 2)
    write("in.h5", A=a, b=b)
    found, a = solved("solve", "simd"), a.astype(complex)
    condition = np.linalg.cond(a, 1).real
    x = np.linalg.inv(a) @ b
    error = np.abs(found["x"] - x).max((1, 2)) / np.abs(x).max((1, 2))
    assert np.all(error <= 4 * (n + 1) * eps(dtype) * condition)
    assert np.all(found["residual"] <= (n + 3) * eps(dtype))
    assert 0.5 < np.median(found["rcond"] * condition) < 2


@every_type
@pytest.mark.parametrize("n", [1, 2, 5, 16])
def test_inv_against_numpy(folder, dtype, n):
    a = np.concatenate([sides((37, n, n), dtype), hermitian(9, n, dtype)])
    write("in.h5", A=a)
    found, a = solved("inv", "simd"), a.astype(complex)
    condition, inverse = np.linalg.cond(a, 1).real, np.linalg.inv(a)
    error = np.abs(found["inverse"] - inverse).max((1, 2)) / np.abs(inverse).max((1, 2))
    assert np.all(error <= 4 * (n + 1) * eps(dtype) * condition)
    assert 0.5 < np.median(found["rcond"] * condition) < 2
    assert np.array_equal(found["inverse"][37:], adjoint(found["inverse"][37:]))


@every_type
@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (5, 1), (7, 7), (16, 9), (4, 15), (16, 16)])
def test_svd_against_numpy_and_lapack(folder, dtype, shape):
    """Among the items are repeated values, a zero column and a rank of one."""
    a = sides((23, *shape), dtype)
    a[-1], a[-2, :, 0], a[-3] = np.eye(*shape), 0, a[0, :, :1] * a[0, :1]
    write("in.h5", A=a)
    values, bound = np.linalg.svd(a.astype(complex), compute_uv=False), 40 * eps(dtype)
    only = solved("svd", "simd", "--values-only")["S"]
    assert np.all(np.abs(only - values) <= bound * values[:, :1])
    for phase in ["largest", "last"]:
        found, expected = (solved("svd", each, "--phase", phase) for each in ["simd", "lapack"])
        u, s, vh = found["U"], found["S"], found["Vh"]
        assert np.all(np.abs(s - values) <= bound * values[:, :1])
        assert np.all(np.abs(u * s[:, None] @ vh - a).max((1, 2)) <= bound * values[:, 0])
        for vectors in [u, adjoint(vh)]:
            assert np.abs(adjoint(vectors) @ vectors - np.eye(min(shape))).max() <= bound
        assert np.abs(u - expected["U"])[:-3].max() <= 1e3 * bound


@pytest.mark.parametrize(
    ("job", "reason"), [("eigh --b /A", "no B"), ("solve --assume spd", "--assume")]
)
def test_what_it_does_not_serve(folder, job, reason):
    write_mixed("float64")
    operation, *flags = job.split()
    assert_refused(run(operation, "in.h5", "out.h5", *flags, "--method", "simd"), "simd", reason)

"""expm, logm, sqrtm and powm, against SciPy, mpmath and closed forms."""

import batchsolve
import h5py
import mpmath
import numpy as np
import pytest
import scipy.linalg
import xarray
from hypothesis import given, strategies
from marks import every_device, every_type
from matrices import adjoint, definite, eps, hermitian, is_complex, normal
from program import (
    ILL_CONDITIONED,
    NONFINITE,
    NOT_HERMITIAN,
    needs_library,
    read,
    refusal,
    run,
    write,
)
from public import public_batch
from staged import assert_near, by_program, by_python, every_way, on_grid

pytestmark = needs_library
NAMES = {"expm": "exponential", "logm": "logarithm", "sqrtm": "root", "powm": "power"}
UNDEFINED = batchsolve.Status.UNDEFINED
TURN = np.array([[0.0, 1], [-1, 0]])


def of(device, operation, a, dtype="float64", **options):
    found = by_python(operation, np.array(a, dtype), None, options | {"device": device})
    assert not found["status"].any()
    return found[NAMES[operation]]


def status_of(device, operation, a, dtype="float64", **options):
    found = by_python(operation, np.array(a, dtype), None, options | {"device": device})
    assert np.isnan(found[NAMES[operation]]).all() == (found["status"] != 0)
    return found["status"]


def exact_exponential(a):
    with mpmath.workdps(60):
        return np.array(mpmath.expm(mpmath.matrix(a.tolist())).tolist(), a.dtype)


def rotated(a, seed=0):
    q = np.linalg.qr(np.random.default_rng(seed).standard_normal(np.shape(a)))[0]
    return q @ a @ q.T


@every_way
@every_type
@pytest.mark.parametrize("operation", ["expm", "logm", "sqrtm"])
def test_general_and_hermitian_matrices(call, dtype, operation):
    for n in (1, 3, 24):
        general = normal(np.random.default_rng(n), (3, n, n), dtype) / n**0.5 + 4 * np.eye(n)
        near = np.eye(n) + general[:1] / 80
        a = np.concatenate([general, near, definite(2, n, dtype) / n]).astype(dtype)
        found = call(operation, a)[NAMES[operation]]
        assert found.dtype == dtype
        for each, result in zip(a.astype(complex), found, strict=True):
            assert_near(result, getattr(scipy.linalg, operation)(each), dtype, 300)
        assert np.array_equal(found[-1], adjoint(found[-1]))


@every_way
@every_type
@pytest.mark.parametrize("power", [-1, -0.25, 0, 0.5, 3])
def test_powers(call, dtype, power):
    a = definite(3, 6, dtype)
    values, vectors = np.linalg.eigh(a.astype(complex))
    expected = (vectors * values[:, None] ** power) @ adjoint(vectors)
    assert_near(call("powm", np.tril(a), power=power, uplo="lower")["power"], expected, dtype, 300)


@every_device
@every_type
def test_exponentials_that_plain_scaling_loses(device, dtype):
    close = 20 * eps(dtype)
    decayed = np.array([[1.38389652674e-87, 0], [1.43161709662e-87, 0]]).astype(dtype)
    assert np.allclose(of(device, "expm", [[-200, 0], [6000, -6000]], dtype), decayed, 1e-10, 0)
    assert np.allclose(of(device, "expm", [[-1e6, 1e6], [1e6, -1e6]], dtype), 0.5, 1e-9, 0)
    expected = [[np.e, 117520119.36438015], [0, 1 / np.e]]
    assert np.allclose(of(device, "expm", [[1, 1e8], [0, -1]], dtype), expected, close, 0)
    angles = np.array([100, 1e-3], dtype).real[:, None, None].astype(float)
    expected = np.cos(angles) * np.eye(2) + np.sin(angles) * TURN
    assert np.allclose(of(device, "expm", angles * TURN, dtype), expected, 10 * close, 0)
    assert np.isclose(of(device, "expm", [[-1e20, 1], [1e-3, -1]], dtype)[1, 1], 1 / np.e, close, 0)
    assert np.isclose(
        of(device, "expm", [[0, 2.0**100], [2.0**-100, 0]], dtype)[0, 0], np.cosh(1), close
    )
    assert np.allclose(of(device, "expm", [[0, 1e-20], [1e-20, 0]], dtype)[0, 1], 1e-20, close, 0)


@every_device
@given(seed=strategies.integers(0, 2**32), n=strategies.integers(2, 4))
def test_an_exponential_has_digits_or_fails(device, seed, n):
    rng = np.random.default_rng(seed)
    rates = 10 ** rng.uniform(-3, rng.uniform(0, 20), (n, n))
    upper = np.diag(rng.uniform(-2, 2, n)) + np.eye(n, k=1) * 10 ** rng.uniform(0, 8)
    stiff = (0.1 * rng.standard_normal((n, n)) - np.eye(n)) * rates[:, :1]
    for a in (rates - np.diag(rates.sum(1)), rotated(upper, seed), stiff):
        found = by_python("expm", a, None, {"device": device})
        if found["status"] == 0:
            assert_near(found["exponential"], exact_exponential(a), factor=0.03 / eps("float64"))
    assert found["status"] == 0


@every_device
@pytest.mark.parametrize("name", ["drm19", "gri30"])
def test_the_jacobians_of_chemistry(device, name):
    a = -np.array([each.toarray() for each in public_batch(f"pele/{name}")[0][:5]])
    found = by_program("expm", a, None, {"device": device})["exponential"]
    assert_near(found, scipy.linalg.expm(a), factor=1e6)
    if name == "drm19":
        exact = exact_exponential(a[0])
        error = max(abs(scipy.linalg.expm(a[0]) - exact).max(), eps("float64") * abs(exact).max())
        assert abs(found[0] - exact).max() <= 10 * error


@every_device
@every_type
def test_i_times_a_hermitian_matrix_gives_a_unitary_one(device, dtype):
    h = hermitian(3, 9, dtype)
    a = 1j * h if is_complex(dtype) else np.triu(h, 1) - np.tril(h, -1)
    u = of(device, "expm", a * 2**30, dtype)
    assert_near(u @ adjoint(u), np.broadcast_to(np.eye(9), u.shape), dtype, 30)
    assert_near(of(device, "expm", a, dtype), scipy.linalg.expm(a.astype(complex)), dtype, 100)


@every_device
@every_type
def test_roots_and_logarithms_at_the_edge_of_their_domain(device, dtype):
    assert_near(of(device, "sqrtm", [[2, 2], [2, 2]], dtype), np.ones((2, 2)), dtype, 4)
    assert_near(of(device, "logm", TURN, dtype), np.pi / 2 * TURN, dtype, 4)
    assert_near(
        of(device, "logm", [[2, 1], [0, 2]], dtype), [[np.log(2), 0.5], [0, np.log(2)]], dtype, 4
    )
    assert not of(device, "sqrtm", np.zeros((3, 3)), dtype).any()
    assert not of(device, "logm", np.eye(3), dtype).any()
    projector = np.outer([1, 2, -1, 3], [0.5, 0.25, 3, 1])
    assert_near(of(device, "sqrtm", 4 * projector, dtype), 2 * projector, dtype, 100)
    between = np.array([[0, 1, 1], [0, 1, 1], [0, 0, 0]])  # also a projector, so its own root
    assert_near(of(device, "sqrtm", between, dtype), between, dtype, 10)
    x = normal(np.random.default_rng(0), (8, 3), dtype).astype(dtype)
    root = of(device, "sqrtm", x @ adjoint(x), dtype, assume="hermitian")
    assert_near(root @ root, x @ adjoint(x), dtype, 50)
    for a in ([[-4, 0], [0, 1]], [[-4, 0], [3, 1]], [[-4, 0], [0, -4]]):
        if is_complex(dtype):
            assert_near(of(device, "sqrtm", a, dtype)[0, 0], 2j, dtype, 4)
            assert_near(of(device, "logm", a, dtype)[0, 0], np.log(4) + np.pi * 1j, dtype, 4)
        else:
            assert (
                status_of(device, "sqrtm", a, dtype)
                == status_of(device, "logm", a, dtype)
                == UNDEFINED
            )


@every_device
def test_rounding_does_not_choose_the_side_of_the_branch_cut(device):
    for seed in range(20):
        basis = normal(np.random.default_rng(seed), (3, 3), "complex128") + 3 * np.eye(3)
        a, expected = (basis * d @ np.linalg.inv(basis) for d in ([-4, 1, 9], [2j, 1, 3]))
        assert_near(of(device, "sqrtm", a, "complex128"), expected)


@every_device
@pytest.mark.parametrize(
    ("operation", "a", "options", "expected"),
    [
        ("sqrtm", [[0, 1], [0, 0]], {}, [UNDEFINED]),
        ("sqrtm", rotated(np.eye(3, k=1)), {}, [UNDEFINED, ILL_CONDITIONED]),
        ("sqrtm", [[0, 1, -1], [1, 1, -1], [1, 1, -1]], {}, [UNDEFINED, ILL_CONDITIONED]),
        ("sqrtm", [[-4, -3], [3, 2]], {}, [UNDEFINED]),
        ("logm", [[2, 3], [-3, -4]], {}, [UNDEFINED]),
        ("powm", rotated(np.diag([1.0, 0])), {"power": 0.01}, [ILL_CONDITIONED]),
        ("logm", [[1, 1], [0, 0]], {}, [UNDEFINED]),
        ("logm", rotated(np.diag([1.0, 2, 0])), {}, [UNDEFINED, ILL_CONDITIONED]),
        ("logm", [[2, 1], [0, 2]], {"assume": "hermitian"}, [NOT_HERMITIAN]),
        ("powm", [[1, 1], [1, 1]], {"power": -0.5}, [UNDEFINED, ILL_CONDITIONED]),
        ("powm", [[1, 2], [2, 1]], {"power": 0.5}, [UNDEFINED]),
        ("powm", [[2, 1], [0, 2]], {"power": 2}, [NOT_HERMITIAN]),
        ("expm", [[800, 1], [2, 0]], {}, [NONFINITE]),
        ("expm", [[0, np.nan], [0, 0]], {}, [NONFINITE]),
        ("expm", 1e18 * TURN, {}, [ILL_CONDITIONED]),
        ("expm", [[0, 2e18], [-1e18, 0]], {}, [ILL_CONDITIONED, NONFINITE]),
    ],
)
def test_what_has_no_result(device, operation, a, options, expected):
    assert status_of(device, operation, a, **options) in expected


@every_device
@every_type
def test_a_graded_matrix_keeps_its_small_values(device, dtype):
    units = 2.0 ** np.array([0, -20, 15, -8])
    a = (definite(1, 4, dtype)[0] * np.outer(units, units)).astype(dtype)
    root = of(device, "powm", a, dtype, power=-0.5).astype(complex)
    inverse = np.linalg.inv(a.astype(complex) / np.outer(units, units))
    assert np.allclose((root @ root).diagonal() * units**2, inverse.diagonal(), 1e4 * eps(dtype))
    expected = np.linalg.slogdet(a.astype(complex))[1]
    assert np.isclose(np.trace(of(device, "logm", a, dtype)), expected, 0, 1e3 * eps(dtype))


@every_way
def test_sweeps_and_stages(call):
    basis = normal(np.random.default_rng(0), (2, 4, 4), "float64")
    coefficients = np.random.default_rng(1).random((6, 2))
    expected = scipy.linalg.expm(-0.5j * np.tensordot(coefficients, basis, 1))
    sweep = batchsolve.Sweep(basis, coefficients)
    assert_near(call("expm", sweep, scale=-0.5j, rows=[2])["exponential"], expected[:, [2]])
    found = call("expm", sweep, scale=-0.5j, diagonal=True, sum_over=0)
    assert_near(found["exponential_diagonal_sum"], np.einsum("kii->i", expected))
    terms = np.array([0.1, 0.2, 0.3])[:, None, None] * np.eye(2)
    cancelled = batchsolve.Sweep(terms, np.array([[1.0, 1, -1], [1, 1, 1]]))
    assert (call("logm", cancelled)["status"] != 0).tolist() == [True, False]


@pytest.mark.parametrize("job", ["expm", "logm", "sqrtm", "powm --power -0.5"])
def test_verify_finds_a_wrong_result(folder, job):
    operation, *flags = job.split()
    assert (
        run(operation, write("in.h5", A=definite(3, 4, "float64")), "out.h5", *flags).returncode
        == 0
    )
    with h5py.File("out.h5", "r+") as file:
        file[NAMES[operation]][1] *= 1 + 1e-9
    assert "wrong     1" in run("verify", "in.h5", "out.h5").stdout


@pytest.mark.parametrize(
    ("job", "words"),
    [
        ("powm", "needs --power"),
        ("powm --power nan", "finite number"),
        ("logm --assume spd", "general, hermitian"),
        ("inv --assume hermitian", "general, spd, lower, upper"),
        ("sqrtm --method syevd", "needs --assume hermitian"),
    ],
)
def test_refusals(folder, job, words):
    operation, *flags = job.split()
    assert words in refusal(operation, write("in.h5", A=np.eye(2)), "out.h5", *flags)


@every_device
@every_type
@pytest.mark.parametrize("n", [3, 4])
def test_a_defective_zero_has_no_root_however_it_is_rounded(device, dtype, n):
    a = np.random.default_rng(0).integers(-1, 2, (6000, n, n))
    ranks = np.linalg.matrix_rank([a, a @ a])
    roots, logarithms = (
        by_python(name, a.astype(dtype), None, {"device": device}) for name in ("sqrtm", "logm")
    )
    assert roots["status"][ranks[1] < ranks[0]].all()
    assert logarithms["status"][ranks[0] < n].all()
    is_ok = roots["status"] == 0
    assert np.allclose(roots["root"][is_ok] @ roots["root"][is_ok], a[is_ok], 0, 1e-4)
    assert abs(logarithms["logarithm"][logarithms["status"] == 0]).max() < 100
    if is_complex(dtype):
        assert is_ok[ranks[1] == ranks[0]].all()
        assert not logarithms["status"][ranks[0] == n].any()


@every_device
def test_the_side_of_the_branch_cut_for_defective_and_for_exact_values(device):
    expected = 1j * np.array([[-0.5, -1.5], [1.5, 2.5]])
    assert_near(of(device, "sqrtm", [[2, 3], [-3, -4]], "complex128"), expected)
    assert_near(of(device, "sqrtm", [[-4 - 1e-30j, 0], [1, 1]], "complex128")[0, 0], -2j)


@every_device
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [4, 24])
def test_the_root_of_a_product_of_singular_covariances(device, dtype, n):
    x = np.random.default_rng(n).standard_normal((2, 100, n, n // 2 + 1))
    a = np.matmul(*(x @ adjoint(x))).astype(dtype)
    found = by_python("sqrtm", a, None, {"device": device})
    is_ok = found["status"] == 0
    assert is_ok.mean() >= (1 if dtype == "float64" else 0.75)
    assert_near(found["root"][is_ok] @ found["root"][is_ok], a[is_ok], dtype, 1e4)


@every_device
def test_small_values_and_entries_count_as_they_are_stored(device):
    a = np.float32([[1, 1], [1, 1 + 2**-22]])
    assert np.allclose(of(device, "powm", a, "float32", power=0.1)[0], [0.6374, 0.4344], 1e-3)
    found = of(device, "expm", [[-800, 1e300], [0, -800]])[0, 1]
    assert np.isclose(found, np.exp(300 * np.log(10) - 800), 1e-10, 0)


def test_a_function_has_the_dimensions_of_its_matrix(folder):
    rates = xarray.DataArray([[-1.0, 1], [3, -3]], dims=["start", "end"])
    xarray.Dataset({"A": rates}).to_netcdf("in.nc")
    assert run("expm", "in.nc", "out.nc").returncode == 0
    for found in (batchsolve.expm(rates), xarray.load_dataset("out.nc")):
        assert np.allclose(found.exponential.sum("end"), 1)


@pytest.mark.parametrize("operation", ["expm", "sqrtm", "eig"])
def test_a_lattice_on_a_grid_is_stopped_and_resumed(folder, operation):
    basis = normal(np.random.default_rng(0), (3, 3, 3), "complex128")
    basis[0] += 12 * np.eye(3)
    sweep = batchsolve.Sweep(basis, lattice=np.array([[0.0, 0], [1, 0], [0, -1]]))
    batchsolve.write_input("in.h5", sweep)
    job = [operation, "in.h5", "out.h5", "--grid", "40x30", "--memory", "200K", "--threads", 1]
    assert run(*job, "--time-limit", 0).returncode == 75
    assert run(*job, "--resume").returncode == 0
    assert run("verify", "in.h5", "out.h5").returncode == 0
    a, found = on_grid(sweep, 40, 30)[0], read("out.h5")[0]
    if operation == "eig":
        assert_near(
            a @ found["eigenvectors"], found["eigenvectors"] * found["eigenvalues"][..., None, :]
        )
    else:
        assert_near(found[NAMES[operation]], getattr(scipy.linalg, operation)(a))

"""Judges eigh's results against NumPy, in double precision."""

import numpy as np
from matrices import adjoint, eps


def whole_matrix(a, uplo="lower"):
    """The Hermitian matrix that one triangle stands for."""
    a = a.astype(np.result_type(a.dtype, np.float64))
    strict = np.tril(a, -1) if uplo == "lower" else np.triu(a, 1)
    return strict + adjoint(strict) + np.where(np.eye(a.shape[-1]), a.real, 0)


def pivots(vectors, rule, dtype):
    """The component of each column that the rule picks, and whether rounding could change it."""
    size = np.abs(vectors)
    share = size / size.max(axis=-2, keepdims=True)
    threshold = 0.999 if rule == "largest" else np.sqrt(eps(dtype))
    eligible = share >= threshold
    index = eligible.argmax(axis=-2)
    if rule == "last":
        index = vectors.shape[-2] - 1 - eligible[..., ::-1, :].argmax(axis=-2)
    return index[..., None, :], np.abs(share - threshold).min(axis=-2)


def assert_eigenpairs(a, output, *, subset=None, phase="largest", uplo="lower", good=...):
    """The items `good` of the output are the eigenpairs of those of `a`."""
    n = a.shape[-1]
    values = output["eigenvalues"][good].astype(np.float64)
    unit, subset = eps(output["eigenvalues"].dtype), slice(*(subset or (0, n)))
    assert output["eigenvalues"].shape == (*a.shape[:-2], subset.stop - subset.start)
    assert np.all(np.asarray(output["status"])[good] == 0)

    a = whole_matrix(a[good], uplo)
    scale = np.ldexp(1.0, -np.frexp(np.abs(a).max(axis=(-2, -1), initial=0))[1] + 2)
    a, values = a * scale[..., None, None], values * scale[..., None]
    expected_values, expected_vectors = np.linalg.eigh(a)
    norm = np.abs(expected_values).max(axis=-1, keepdims=True)
    bound = (2 * n + 10) * unit
    assert np.all(np.diff(values) >= 0)
    assert np.all(np.abs(values - expected_values[..., subset]) <= bound * norm)
    if "residual" in output.datasets:
        assert np.all(np.asarray(output["residual"])[good] <= 30 * n * unit)
    if "eigenvectors" not in output.datasets:
        return

    stored = output["eigenvectors"][good]
    vectors = stored.astype(a.dtype)
    k = vectors.shape[-1]
    error = np.linalg.norm(a @ vectors - vectors * values[..., None, :], axis=(-2, -1))
    backward = error / np.maximum(np.linalg.norm(a, axis=(-2, -1)), 1e-300)
    skew = np.linalg.norm(adjoint(vectors) @ vectors - np.eye(k), axis=(-2, -1)) / np.sqrt(k)
    residual = np.maximum(backward, skew)
    # Ours and LAPACK stay far inside the tolerance. XsyevBatched uses half of it on graded items.
    limit = 30 * n * unit if output.summary.get("method") == "syevd" else 2 * bound
    assert np.all(residual <= limit), (residual.argmax(), residual.max() / unit)
    if "residual" in output.datasets:
        reported = np.asarray(output["residual"])[good]
        assert np.all(np.abs(reported - residual) <= (2 + np.sqrt(n)) * unit)

    index, margin = pivots(vectors, phase, stored.dtype)
    picked = np.take_along_axis(stored, index, axis=-2)[..., 0, :]
    assert np.all(((picked.imag == 0) & (picked.real > 0)) | (margin < 8 * unit))

    # Where a value is well separated, NumPy's vector under the same rule is the same vector.
    distances = np.abs(expected_values[..., subset, None] - expected_values[..., None, :])
    gap = np.sort(distances, axis=-1)[..., 1] if n > 1 else norm
    separated = gap > 1e-3 * norm
    expected = expected_vectors[..., subset]
    component = np.take_along_axis(expected, index, axis=-2)
    turned = expected * np.exp(-1j * np.angle(component))
    distance = np.linalg.norm(vectors - turned, axis=-2) * np.abs(picked)
    assert np.all((distance * gap <= 4 * bound * norm) | ~separated)

"""The files of NumPy, SciPy and MATLAB, as inputs and in `import`, and compressed ones."""

import gzip
import io
import json
import os
import struct
import zipfile
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from program import (
    SANITIZED,
    assert_refused,
    assert_same_bits,
    peak_memory,
    read,
    refusal,
    run,
    solve_file,
    write,
)
from public import public_file

pytestmark = pytest.mark.usefixtures("folder")


def numbers(shape, dtype=np.float64, seed=0):
    rng = np.random.default_rng(seed)
    values = 20 * rng.random(shape)
    return (values + 1j * rng.random(shape) if np.dtype(dtype).kind == "c" else values).astype(
        dtype
    )


def imported(*flags):
    done = run("import", "made.h5", "--force", *flags)
    assert done.returncode == 0, done.stderr
    return read("made.h5")[0]


def dense(made):
    parts = [made[f"A/{name}"] for name in ("indices", "indptr")]
    with h5py.File("made.h5") as file:
        shape = tuple(file["A"].attrs["shape"])
    return np.array(
        [scipy.sparse.csr_array((each, *parts), shape).toarray() for each in made["A/data"]]
    )


def refused_everywhere(name, *words):
    for command in [("svd", name, "out.h5"), ("import", "out.h5", "--a", name)]:
        assert_refused(run(*command), name, *words)
    assert not list(Path().glob("out.h5*"))


SAVERS = {
    "a.npy": np.save,
    "a.npz": lambda name, a: np.savez(name, a, mask=np.ones((2, 2), bool), note="text"),
    "packed.npz": lambda name, a: np.savez_compressed(name, A=a, other=np.eye(2)),
}


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f8", "c8", ">c16", "f2", ">i2", "u1"])
def test_numpys_files_give_the_bits_of_hdf5(name, order, dtype):
    a = np.asarray(numbers((3, 50, 4, 2), dtype), order=order)
    SAVERS[name](name, a)
    expected = solve_file("svd", write("a.h5", A=a))
    assert_same_bits(solve_file("svd", name, "--memory", "200K"), expected)
    np.testing.assert_array_equal(imported("--a", name)["A"], a)


@given(
    st.lists(st.sampled_from([1, 2, 3, 7, 150]), max_size=2),
    st.integers(1, 9),
    st.floats(0, 1),
    st.floats(0, 1),
)
def test_any_range_of_an_array_in_fortrans_order(batch, rows, one, other):
    a = numbers((*batch, rows, 1))
    np.save("a.npy", np.asfortranarray(a))
    norms = np.linalg.norm(a, axis=(-2, -1)).ravel()
    start, stop = sorted(round(share * norms.size) for share in (one, other))
    output = solve_file("svd", "a.npy", "--values-only", "--items", f"{start}:{stop}")
    np.testing.assert_allclose(output["S"].ravel(), norms[start:stop])


def test_further_arrays_come_from_the_same_file_or_from_files_of_their_own():
    a, b, inside = numbers((5, 3, 3)), numbers((5, 3), seed=1), np.arange(5) != 2
    expected = np.where(inside[:, None], np.linalg.solve(a, b[..., None])[..., 0], np.nan)
    np.savez_compressed("all.npz", K=a, b=b, inside=inside)
    for name, array in {"a": a, "b": b, "inside": inside}.items():
        np.save(name, array)
    for source, *flags in [
        ("all.npz", "--mask", "inside"),
        ("a.npy", "--b", "b.npy", "--mask", "inside.npy"),
        ("a.npy", "--b", "all.npz", "--mask", "all.npz:inside"),
    ]:
        assert run("solve", source, "out.h5", "--force", *flags, ranks=2).returncode == 0
        np.testing.assert_allclose(read("out.h5")[0]["x"], expected)
        assert run("verify", source, "out.h5").returncode == 0
    made = imported("--a", "all.npz:K", "--b", "all.npz")
    assert (made["A"] == a).all()
    assert (made["b"] == b).all()
    assert_refused(
        run("solve", "a.npy", "o.h5", "--b", "b.npy", "--mask", "all.npz"), "all.npz:NAME"
    )
    assert_refused(run("import", "all.npz", "--force", "--a", "all.npz:K"), "is the input")
    assert_refused(run("import", "b.npy", "--force", "--a", "a.npy"), "not even --force")


def test_several_matrices_are_named_and_listed():
    np.savez("two.npz", K=np.eye(2), M=np.eye(2), objects=np.array([{}]))
    refused_everywhere("two.npz", "/K", "/M")
    assert_refused(run("svd", "two.npz", "out.h5", "--a", "objects"), "dtype")
    report = json.loads(run("inspect", "two.npz", "--json").stdout)
    assert [each["path"] for each in report["arrays"]] == ["/K", "/M", "/objects"]
    np.savez("pencil.npz", A=np.eye(2), B=np.eye(2))
    assert_refused(run("eigh", "pencil.npz", "out.h5"), "--b")


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia"])
@pytest.mark.parametrize("dtype", ["f4", "c16", "i8"])
@pytest.mark.parametrize("is_triangular", [False, True])
def test_scipys_sparse_archives(form, dtype, is_triangular):
    a = np.triu(numbers((6, 6), dtype), 0 if is_triangular else -1) + 30 * np.eye(6, dtype=dtype)
    matrix = scipy.sparse.bsr_array(a, blocksize=(2, 3)).asformat(form)
    scipy.sparse.save_npz("a.npz", matrix, compressed=is_triangular)
    np.save("b.npy", np.arange(6.0))
    x = solve_file("solve", "a.npz", "--b", "b.npy")["x"]
    np.testing.assert_allclose(x, np.linalg.solve(a, np.arange(6.0)), rtol=1e-11)
    np.testing.assert_array_equal(dense(imported("--a", "a.npz", "a.npz")), [a, a])


def test_duplicates_of_a_wide_coo_matrix_are_summed():
    matrix = scipy.sparse.coo_array(([1.0, 2, 4], ([1, 0, 1], [2, 0, 2])), (2, 3))
    scipy.sparse.save_npz("a.npz", matrix)
    np.testing.assert_array_equal(dense(imported("--a", "a.npz")), [[[2, 0, 0], [0, 0, 5]]])


def test_bare_csr_arrays_are_a_sparse_batch_and_not_its_data():
    np.savez("a.npz", indptr=[0, 1, 2], indices=[1, 0], data=[[1.0, 2], [4, 8]], b=[8.0, 8])
    np.testing.assert_array_equal(solve_file("solve", "a.npz")["x"], [[4, 8], [1, 2]])
    np.savez("a.npz", indptr=[0, 2, 3], indices=[0, 1, 1], data=[1.0, 2, 4])
    refused_everywhere("a.npz", "triangle", "--uplo")


@pytest.mark.parametrize("compresses", [False, True])
@pytest.mark.parametrize("dtype", ["f8", "f4", "c16", "c8", "i2"])
def test_matlabs_arrays_keep_their_meaning(compresses, dtype):
    a, b = numbers((5, 3, 3), dtype), numbers((5, 3, 2), dtype, seed=1)
    variables = {
        "title": "text",
        "K": np.moveaxis(a, 0, 2),
        "b": np.moveaxis(b, 0, 2),
        "s": {"t": 1},
    }
    scipy.io.savemat("in.mat", variables, do_compression=compresses)
    output = solve_file("solve", "in.mat", "--precision", "double")
    expected = np.linalg.solve(a.astype(complex), b)
    np.testing.assert_allclose(output["x"].swapaxes(1, 2), expected, rtol=1e-9)
    made = imported("--a", "in.mat", "--b", "in.mat")
    np.testing.assert_array_equal(made["A"], a)
    np.testing.assert_array_equal(made["b"], b)
    assert_refused(run("svd", "in.mat", "out.h5", "--a", "s"), "struct")


@pytest.mark.parametrize("compresses", [False, True])
@pytest.mark.parametrize("dtype", ["f8", "c16", "?"])
def test_matlabs_sparse_matrices(compresses, dtype):
    a = np.triu(1 + numbers((4, 4), dtype) if dtype != "?" else np.ones((4, 4), bool))
    variables = {"K": scipy.sparse.csc_array(a), "b": np.arange(4.0)[:, None], "after": 1}
    scipy.io.savemat("in.mat", variables, do_compression=compresses)
    np.testing.assert_allclose(
        solve_file("solve", "in.mat")["x"].ravel(), np.linalg.solve(a, np.arange(4.0))
    )
    made = imported("--a", "in.mat:K", "--b", "in.mat")
    np.testing.assert_array_equal(dense(made), [a])
    assert made["b"].tolist() == [[0, 1, 2, 3]]


@pytest.mark.parametrize(
    "name",
    [
        "test3dmatrix_7.4_GLNX86.mat",
        "testmatrix_6.5.1_GLNX86.mat",
        "testsparse_7.4_GLNX86.mat",
        "carex_6_data.npz",
    ],
)
def test_the_files_of_the_real_programs(name):
    path = public_file(f"formats/scipy/{name}")
    if name.endswith(".npz"):
        expected = np.load(path)["A"][None]
    else:
        (stored,) = (value for key, value in scipy.io.loadmat(path).items() if key[0] != "_")
        stored = stored.toarray() if scipy.sparse.issparse(stored) else stored
        expected = np.moveaxis(np.atleast_3d(stored), 2, 0)
    made = imported("--a", path)
    np.testing.assert_array_equal(made["A"] if "A" in made else dense(made), expected)
    values = np.linalg.svd(expected.astype(float), compute_uv=False)
    found = solve_file("svd", path)["S"].reshape(values.shape)
    np.testing.assert_allclose(found, values, atol=1e-12 * values.max())


def test_lzf_with_other_filters():
    a = np.round(numbers((500, 3, 3)))
    a[250:] = numbers((250, 3, 3))  # which h5py leaves as they are, as they do not shrink
    with h5py.File("lzf.h5", "w") as file:
        file.create_dataset(
            "A", data=a, chunks=(50, 3, 3), compression="lzf", shuffle=True, fletcher32=True
        )
    assert_same_bits(solve_file("svd", "lzf.h5"), solve_file("svd", write("plain.h5", A=a)))


def test_gzipped_texts():
    a, text = np.triu(numbers((40, 40))), io.BytesIO()
    scipy.io.mmwrite(text, scipy.sparse.coo_array(a), precision=17)
    Path("a.mtx.gz").write_bytes(gzip.compress(text.getvalue()))
    Path("b.txt.gz").write_bytes(gzip.compress(b"1\r\n" * 20) + gzip.compress(b"2\r\n" * 20))
    made = imported("--a", "a.mtx.gz", "--b", "b.txt.gz")
    np.testing.assert_array_equal(dense(made), [a])
    assert made["b"].tolist() == [[1] * 20 + [2] * 20]


def damaged(whole, kind):
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    return {"half": whole[:middle], "end": whole[:-3], "bit": flipped}[kind]


@pytest.mark.parametrize("kind", ["half", "end", "bit"])
@pytest.mark.parametrize(
    "name", ["a.npy", "a.npz", "packed.npz", "plain.mat", "packed.mat", "a.txt.gz"]
)
def test_a_damaged_file_is_refused_before_any_output(name, kind):
    a = numbers((300, 4, 4))
    if name.endswith(".mat"):
        scipy.io.savemat(name, {"A": a.T}, do_compression=name == "packed.mat")
    elif name.endswith(".gz"):
        np.savetxt(name, a[:, 0])
    else:
        SAVERS[name](name, a)
    if kind == "bit" and name in ("a.npy", "plain.mat"):  # their numbers have no checksum
        Path(name).write_bytes(Path(name).read_bytes() + b"more bytes")
    else:
        Path(name).write_bytes(damaged(Path(name).read_bytes(), kind))
    refused_everywhere(name)


def test_what_cannot_be_streamed_stays_within_memory():
    scipy.io.savemat("a.mat", {"A": np.zeros((4, 4, 100000))}, do_compression=True)
    Path("a.txt.gz").write_bytes(gzip.compress(b"0 0\n" * 3200000))
    assert_refused(run("svd", "a.mat", "out.h5", "--memory", "4M"), "12800000 bytes", "--memory")
    for name in ("a.mat", "a.txt.gz"):
        assert_refused(run("import", "out.h5", "--a", name, "--memory", "4M"), "12800000 bytes")
    assert sorted(os.listdir()) == ["a.mat", "a.txt.gz"]


def test_an_archive_that_expands_past_its_stated_size():
    member = io.BytesIO()
    np.save(member, np.eye(2))
    size = len(member.getvalue())
    with zipfile.ZipFile("a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("A.npy", member.getvalue() + bytes(10**7))
    sizes = (struct.pack("<I", each) for each in (size + 10**7, size))
    Path("a.npz").write_bytes(Path("a.npz").read_bytes().replace(*sizes))
    refused_everywhere("a.npz", "expands past", size)
    scipy.io.savemat("a.mat", {"A": np.eye(2)})
    whole = Path("a.mat").read_bytes()
    packed = zlib.compress(whole[128:] + bytes(10**7))
    Path("a.mat").write_bytes(whole[:128] + struct.pack("<II", 15, len(packed)) + packed)
    refused_everywhere("a.mat", "expands past")


@pytest.mark.skipif(SANITIZED, reason="the sanitizer holds freed memory")
@pytest.mark.parametrize("name", SAVERS)
def test_memory_does_not_grow_with_a_batch_that_can_be_streamed(name):
    peaks = []
    for count in (300_000, 1_500_000):
        SAVERS[name](name, np.broadcast_to(np.eye(4), (count, 4, 4)))
        solving = ("eigh", name, "out.h5", "--values-only", "--memory", "8M", "--device", "cpu")
        commands = (solving, ("import", "made.h5", "--a", name))
        peaks.append([peak_memory(*each, "--force") for each in commands])
    assert np.diff(peaks, axis=0).max() < 16e6


@pytest.mark.parametrize("other", [0.1, np.arange(4.0)])
@pytest.mark.parametrize("meant", [{"K": np.eye(3)}, np.eye(3, dtype=bool)])
def test_a_scalar_or_vector_is_not_solved_in_place_of_the_matrix(meant, other):
    scipy.io.savemat("in.mat", {"model": meant, "dt": other})
    assert "it has /dt, /model" in refusal("svd", "in.mat", "out.h5")


def test_a_row_in_place_of_a_column_is_pointed_out():
    scipy.io.savemat("in.mat", {"A": np.ones((3, 3, 4)), "mask": np.ones(4)})
    assert "/mask as a row" in refusal("svd", "in.mat", "out.h5", "--mask", "mask")

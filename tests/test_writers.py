"""Files as other programs write them, and MATLAB files as we write them."""

import json
import shutil
import subprocess

import h5py
import hdf5storage
import numpy as np
import program
import pytest
import scipy.sparse
from matrices import hermitian
from program import assert_refused, run, solve_file, write
from public import public_file
from systems import sides

R3 = np.fromfunction(lambda i, j, k: 100 * i + 10 * j + k + 111, (2, 3, 4))
S = np.array([[11, 0, 0, 14], [0, 22, 0, 0], [31, 0, 33, 0]])
KNOWN = {
    "R3": R3,
    "R2": R3[:, :, 0],
    "S": S,
    "X": S,
    "S_csc": S,
    "E3": np.eye(3),
    "rng_": [[1, 2, 3, 4]],
}
KNOWN |= {
    name: KNOWN[real] * (1 - 0.5j) for name, real in [("Z3", "R3"), ("Z2", "R2"), ("SZ", "S")]
}
KNOWN["R"] = [[0.1, 0.2, 0, 0, 0, 0], [0, 0, 0.5, 0.5, 0, 0], 6 * [0], [0, 0, 0, 0, 0, 1]]


def inspected(*arguments):
    done = run("inspect", *arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["arrays"]


def as_read(path, name, *flags):
    """With its batch axis where its writer has it."""

    def item(k):
        (found,) = inspected(path, "--a", name, "--item", k, *flags)
        weights = [1, 1j] if "complex" in found["type"] else 1
        if "values" in found:
            return np.dot(np.array(found["values"], float), weights)
        dense = np.zeros((found["rows"], found["columns"]), complex)
        for i, j, value in found["entries"]:
            dense[i, j] = np.dot(value, weights)
        return dense

    (facts,) = inspected(path, "--a", name, *flags)
    if not facts["batch"]:
        return item(0)
    return np.stack(
        list(map(item, range(*facts["batch"]))), -1 if facts["order"] == "column" else 0
    )


# Each file, and how many of its arrays have numbers that we read.
PUBLIC_FILES = {
    "anndata/anndata_known.h5ad": 9,
    "h5sparse/h5sparse_known.h5": 3,
    "h5sparse/obsmat_sparse_pycsc_i64i32f64.h5": 4,
    "h5sparse/obsmat_sparse_pycsr.h5": 4,
    "hdf5storage/hdf5storage_known.mat": 4,
    "julia/hdf5jl_known.h5": 4,
    "julia/jld2_known.jld2": 4,
    "julia/obsmat_sparse.jld2": 1,
    "matlab/matjl_array.mat": 4,
    "matlab/matjl_complex.mat": 1,
    "matlab/matjl_partial.mat": 2,
    "matlab/matjl_sparse.mat": 5,
    "matlab/obsmat_sparse.mat": 4,
    "netcdf/netcdf4_known.nc": 4,
    "octave/octave_known.h5": 8,
}


@pytest.mark.parametrize("file", PUBLIC_FILES)
def test_every_array_of_a_public_file(file):
    path, count = public_file(f"writers/{file}"), 0
    flags = ["--order", "column"] if "hdf5jl" in file else []
    for array in inspected(path, *flags):
        name = array["path"].removesuffix("/value").split("/")[-1]
        if "type" not in array:
            assert "JLD2's sparse" in array["faults"][0] or name == "sparse_empty"
        elif array["rows"] > 0:
            expected = by_h5py(path, array) if name not in KNOWN else KNOWN[name]
            if np.ndim(expected) < 2:
                expected = np.reshape(expected, (-1, 1))
            assert np.array_equal(as_read(path, array["path"], *flags), expected), name
            count += 1
    assert count == PUBLIC_FILES[file]


def by_h5py(path, array):
    with h5py.File(path) as file:
        node = file[array["path"]]
        stored = node if isinstance(node, h5py.Dataset) else node.get("data", np.zeros(0))
        values = stored[()].view(complex) if stored.dtype.names else stored[()]
        if isinstance(node, h5py.Dataset):
            return values.T if array["order"] == "column" else values
        shape = (node.attrs["MATLAB_sparse"], len(node["jc"]) - 1)
        return scipy.sparse.csc_array((values, node.get("ir", []), node["jc"]), shape).toarray()


@pytest.mark.parametrize("writer", ["MATLAB", "Octave"])
def test_a_sparse_matrix_of_a_column_major_writer(folder, writer):
    a = scipy.sparse.csc_array(np.array([[1, 2j, 0], [0, 3, 4], [5, 0, 6 - 1j]]))
    b = sides((3, 2), "complex128")
    spare = np.r_[a.data, 7].view([("real", float), ("imag", float)]), np.r_[a.indices, 0]
    with h5py.File("in.h5", "w") as file:
        if writer == "MATLAB":
            file.update({"A/data": spare[0], "A/ir": spare[1], "A/jc": a.indptr, "b": b.T})
            file["A"].attrs.update(MATLAB_class="double", MATLAB_sparse=3)
            file["b"].attrs["MATLAB_class"] = "double"
        else:
            lists = {"data": spare[0], "ridx": spare[1], "cidx": a.indptr}
            file.update({f"A/value/{name}": each[:, None] for name, each in lists.items()})
            file.update({"A/value/nr": 3, "b/value": b.T})
            for name in "Ab":
                file[name].attrs["OCTAVE_NEW_FORMAT"] = 1
    assert np.allclose(solve_file("solve", "in.h5")["x"].T, np.linalg.solve(a.toarray(), b))


def test_text_empties_and_packing_are_not_taken_for_plain_numbers(folder):
    packed = np.array([[[2, 0], [0, 4]], [[2, -99], [0, 4]]], "int16")
    write(
        "in.h5",
        name=np.array([[104], [105]], "uint16"),
        H=packed,
        none=np.array([2, 2, 0], "uint64"),
    )
    with h5py.File("in.h5", "a") as file:
        file["name"].attrs["MATLAB_class"] = "char"
        file["none"].attrs.update(MATLAB_class="double", MATLAB_empty=1)
        file["H"].attrs.update(scale_factor=0.5, add_offset=1.0, _FillValue=-99)
    output = solve_file("eigh", "in.h5", code=3)
    assert np.allclose(output["eigenvalues"][0], np.linalg.eigvalsh([[2, 1], [1, 3]]))
    assert list(output["status"]) == [0, program.NONFINITE]
    assert solve_file("eigh", "in.h5", "--a", "none")["eigenvalues"].shape == (0, 2)
    assert_refused(run("svd", "in.h5", "out.h5", "--a", "name"), "char")


def test_the_complex_type_of_hdf5_2(folder):
    if not hasattr(h5py.h5t, "COMPLEX_IEEE_F64LE"):
        pytest.skip("this h5py cannot write it")
    a = hermitian(3, 4, "complex128")
    with h5py.File("in.h5", "w", libver="latest") as file:
        kind, space = h5py.h5t.COMPLEX_IEEE_F64LE, h5py.h5s.create_simple(a.shape)
        h5py.h5d.create(file.id, b"A", kind, space).write(space, space, a, kind)
    if "HDF5 1." in run("doctor").stdout:
        assert_refused(run("eigh", "in.h5", "out.h5"), "HDF5 2")
    else:
        assert np.allclose(solve_file("eigh", "in.h5")["eigenvalues"], np.linalg.eigvalsh(a))


@pytest.mark.parametrize("chunks", [(6000, 8, 8), (2000, 3, 4)])
def test_chunks_are_inflated_once_whatever_the_block(folder, chunks):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset(
            "A", data=hermitian(6000, 8, "complex128"), chunks=chunks, compression="gzip"
        )
    job = program.command(
        "eigh", "in.h5", "out.h5", "--device", "cpu", "--memory", "300K", "--items", "7:"
    )
    counters = subprocess.check_output(
        ["sh", "-c", '"$@" >/dev/null && cat /proc/$$/io', "sh", *job], text=True
    )
    # Once more for the items that are sampled before the start, which here touch every chunk.
    assert int(counters.split()[1]) < 2.2 * (folder / "in.h5").stat().st_size


def test_a_mat_output_of_row_major_input_has_matlabs_orientation(folder):
    a = sides((2, 3, 5, 4), "complex64")
    write("in.h5", A=a)
    for name in ["out.h5", "out.mat"]:
        assert (
            run(
                "svd", "in.h5", name, "--time-limit", 0, "--threads", 1, "--device", "cpu"
            ).returncode
            == 75
        )
        assert run("svd", "in.h5", name, "--resume", "--device", "cpu", ranks=2).returncode == 0
    plain, loaded = program.read("out.h5")[0], hdf5storage.loadmat("out.mat")
    assert (folder / "out.mat").read_bytes()[:19] == b"MATLAB 7.3 MAT-file"
    assert np.array_equal(loaded["U"], plain["U"].transpose(2, 3, 1, 0))
    assert np.array_equal(loaded["Vh"], plain["Vh"].transpose(2, 3, 1, 0))
    assert np.array_equal(loaded["S"], plain["S"].T)
    assert (loaded["status"].shape, loaded["status"].dtype) == ((3, 2), "uint8")
    assert run("verify", "in.h5", "out.mat").returncode == 0


def test_matlab_in_and_out(folder):
    a, b = sides((4, 4, 5), "complex128"), sides((4, 5), "complex128", seed=2)
    hdf5storage.savemat("in.mat", {"A": a, "b": b, "one": a[..., 0]}, store_python_metadata=False)
    assert run("solve", "in.mat", "out.mat").returncode == 0
    loaded = hdf5storage.loadmat("out.mat")
    assert np.allclose(np.einsum("ijk,jk->ik", a, loaded["x"]), b)
    assert loaded["rcond"].shape == (5, 1)
    assert run("svd", "in.mat", "one.mat", "--a", "one").returncode == 0
    assert hdf5storage.loadmat("one.mat")["S"].shape == (4, 1)
    assert run("verify", "in.mat", "one.mat").returncode == 0
    assert run("inv", "in.mat", "none.mat", "--items", "0:0").returncode == 0
    assert hdf5storage.loadmat("none.mat")["inverse"].shape == (4, 4, 0)


@pytest.mark.skipif(not shutil.which("octave-cli"), reason="Octave is not installed")
def test_a_round_trip_with_octave(folder):
    script = """
        randn('seed', 1); A = randn(4, 4, 6) + 1i * randn(4, 4, 6); b = randn(4, 6) + 1i;
        K = sparse(A(:, :, 1) .* (abs(A(:, :, 1)) > 0.6)) + 3 * speye(4); f = b(:, 1:2);
        save('-hdf5', 'in.h5', 'A', 'b', 'K', 'f');
        assert(system('"$PROGRAM" solve in.h5 out.mat'), 0);
        assert(system('"$PROGRAM" solve in.h5 sparse.mat --a K --b f'), 0);
        r = load('-hdf5', 'out.mat'); s = load('-hdf5', 'sparse.mat');
        for k = 1:6, assert(A(:, :, k) * r.x(:, k), b(:, k), 1e-12); end
        assert(K * s.x, f, 1e-12); disp('holds');
    """
    env = program.environment() | {"PROGRAM": str(program.PROGRAM)}
    done = subprocess.run(
        ["octave-cli", "--eval", script], env=env, capture_output=True, text=True, check=False
    )
    assert "holds" in done.stdout, done.stderr

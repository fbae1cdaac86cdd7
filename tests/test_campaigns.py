"""Many files as one input."""

import os
import resource
from pathlib import Path

import batchsolve
import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import xarray
from campaigns import assert_same, files_here, listed, one_run, results, spd, summary, write_steps
from hypothesis import given, settings
from hypothesis import strategies as st
from program import SANITIZED, assert_refused, limited, peak_memory, read, run, write

pytestmark = pytest.mark.usefixtures("folder")
OPERATIONS = ["eigh", "svd", "cholesky", "inv", "slogdet", "solve", "lstsq", "eig", "expm", "pinv"]


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("ranks", [1, 3])
def test_every_operation_has_the_bits_of_one_file(operation, ranks):
    a, b = spd((12, 5)), spd((12, 5), seed=1)[..., 0]
    a[10, 2] = np.nan
    found = summary(operation, write_steps(A=a, b=b), "out.h5", ranks=ranks, code=3)
    assert (found["files"], found["first_failures"][0]["file"]) == (12, "steps/10.h5")
    assert_same("out.h5", one_run(operation, A=a, b=b))
    assert listed("out.h5") == [f"steps/{k}.h5" for k in range(12)]
    assert listed("out.h5", "time") == [k / 2 for k in range(12)]
    assert summary("verify", "steps/*.h5", "out.h5", ranks=ranks)["checked"] == 59


@settings(max_examples=15)
@given(
    st.lists(st.sampled_from([0, 1, 2, 700]), min_size=1, max_size=5), st.booleans(), st.booleans()
)
def test_joined_files_of_any_lengths_with_what_each_shares(lengths, is_compressed, has_own_b):
    a = [spd((length,), seed=k) for k, length in enumerate(lengths)]
    b = [each[..., 0] + 1 if has_own_b else np.arange(3.0) + k for k, each in enumerate(a)]
    names = [f"step{k}.h5" for k in range(len(a))]
    for k, name in enumerate(names):
        with h5py.File(name, "w") as file:
            for path, values in {"A": a[k], "b": b[k], "z": [k]}.items():
                file.create_dataset(
                    path, data=values, compression="gzip" if is_compressed else None
                )
    Path("list.txt").write_text("\n".join(names))
    summary(
        "solve", "@list.txt", "out.h5", "--join", "--shift", "/z", "--force", "--memory", "300K"
    )
    whole_b = np.concatenate(
        [np.broadcast_to(b[k], (length, 3)) for k, length in enumerate(lengths)]
    )
    shifts = np.repeat(np.arange(len(a)), lengths)
    assert_same(
        "out.h5", one_run("solve", "--shift", "/z", A=np.concatenate(a), b=whole_b, z=shifts)
    )
    assert listed("out.h5", "file_length") == lengths


RANDOM = np.random.default_rng(3).random
# The flags, the arrays of each of 3 files, and the axes that one file of all needs after its first.
ARRAYS = {
    "one matrix": ("solve", [], {"A": (spd((3,)), 0), "b": (RANDOM((3, 3)), 0)}),
    "b of each file": ("solve", [], {"A": (spd((3, 3)), 0), "b": (RANDOM((3, 3)), 1)}),
    "A of each file": ("solve", [], {"A": (spd((3,)), 1), "b": (RANDOM((3, 4, 3, 2)), 0)}),
    "b's own axes": (
        "lstsq",
        ["--b-items=vectors", "--row-weights=/w"],
        {"A": (RANDOM((3, 4, 2)), 2), "b": (RANDOM((3, 5, 3, 4)), 0), "w": (RANDOM((3, 4)), 2)},
    ),
    "an added axis": ("inv", ["--shift=/z"], {"A": (spd((3, 3)), 1), "z": (RANDOM((3, 2, 1)), 0)}),
    "mask and sizes": (
        "eigh",
        ["--mask=/m", "--sizes=/n"],
        {"A": (spd((3, 4, 2)), 0), "m": (RANDOM((3, 2)) > 0.4, 1), "n": (np.full((3, 4, 2), 2), 0)},
    ),
    "packed": ("eigh", ["--packed=lower-by-rows"], {"A": (RANDOM((3, 6)), 0)}),
    "sums": (
        "eigh",
        ["--values-only", "--mean-over=0", "--weights=/w"],
        {"A": (spd((3, 4)), 0), "w": (RANDOM(3), 1)},
    ),
    "histograms": ("svd", ["--histogram=0:9:5", "--sum-over=1"], {"A": (spd((3, 40)), 0)}),
}


@pytest.mark.parametrize("case", ARRAYS)
def test_the_arrays_of_a_file_mean_what_they_do_in_that_file_alone(case):
    operation, flags, arrays = ARRAYS[case]
    summary(
        operation,
        write_steps(**{name: each for name, (each, _) in arrays.items()}),
        "out.h5",
        *flags,
    )
    whole = {
        name: np.expand_dims(each, tuple(range(1, 1 + axes)))
        for name, (each, axes) in arrays.items()
    }
    assert_same("out.h5", one_run(operation, *flags, **whole))
    assert summary("verify", "steps/*.h5", "out.h5")["wrong"] == 0


def test_arrays_of_another_file_broadcast_against_the_whole():
    a, b, z = spd((4, 5)), RANDOM((4, 5, 3)), RANDOM((4, 1))
    write("more.h5", b=b, b_of_each=b[0], z=z, A=a[0, 0], too_many=RANDOM((2, 1, 1)))
    pattern = write_steps(A=a, b=b)
    for flags, arrays in [
        (["--b", "more.h5:/b", "--shift", "more.h5:/z"], {"A": a, "b": b}),
        (["--b", "more.h5:/b_of_each"], {"A": a, "b": b[:1]}),
        (["--b", "steps/0.h5:/b"], {"A": a, "b": b[:1]}),
        (["--a", "more.h5:/A", "--b-items", "vectors"], {"A": a[0, 0], "b": b}),
    ]:
        summary("solve", pattern, "out.h5", "--force", *flags)
        assert_same("out.h5", one_run("solve", *flags[2:], **arrays))
        assert summary("verify", pattern, "out.h5")["checked"] == 20
    assert_refused(run("inv", pattern, "new.h5", "--shift", "more.h5:/too_many"), "first axis")


def test_files_of_numpy_and_matlab_give_their_scalars():
    a = spd((3, 2))
    np.save("1.npy", a[0])
    np.savez_compressed("2.npz", A=a[1], time=0.5, step=7)
    with h5py.File(write("3.h5", A=a[2]), "a") as file:
        file.attrs.update(time=2, file="own", label="größer", array=[1, 2], done=True)
    summary("eigh", "[0-9].*", "out.h5")
    assert_same("out.h5", one_run("eigh", A=a))
    with batchsolve.open_results("out.h5") as output:
        sources = output.sources
    np.testing.assert_equal(
        [sources[name] for name in ("time", "step")], [[np.nan, 0.5, 2], [np.nan, 7, np.nan]]
    )
    assert (sources["label"][2], sources["file_attribute"][2], sources["done"][2]) == (
        "größer",
        "own",
        1,
    )
    for k in range(3):
        scipy.io.savemat(f"m{k}.mat", {"A": a[k].T, "time": k + 0.5})
    summary("eigh", "m?.mat", "out.mat")
    with batchsolve.open_results("out.mat") as output:
        assert output.sources["file"].tolist() == ["m0.mat", "m1.mat", "m2.mat"]
        assert output.sources["time"].tolist() == [0.5, 1.5, 2.5]
        np.testing.assert_allclose(output["eigenvalues"][:], np.linalg.eigvalsh(a))


def test_sparse_files_and_sweeps():
    a, b = np.triu(spd((3,), 5), -1) + 9 * np.eye(5), np.ones(5)
    for k in range(3):
        batchsolve.write_input(f"s{k}.h5", scipy.sparse.csr_array(a[k]), b)
    summary("solve", "s?.h5", "out.h5")
    np.testing.assert_allclose(results("out.h5")["x"].reshape(3, 5), np.linalg.solve(a, b))
    batchsolve.write_input("s3.h5", scipy.sparse.csr_array(a[0].T), b)
    assert_refused(run("solve", "s?.h5", "new.h5"), "s3.h5", "pattern")
    basis, weights = spd((2,)), RANDOM((4, 6, 2))
    pattern = write_steps(**{"A/basis": [basis] * 4, "A/coefficients": weights})
    summary("eigh", pattern, "out.h5", "--force")
    assert_same("out.h5", one_run("eigh", **{"A/basis": basis, "A/coefficients": weights}))
    write_steps(2, **{"A/basis": [2 * basis], "A/coefficients": weights[:1]})
    assert_refused(run("eigh", pattern, "new.h5"), "steps/2.h5", "terms")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda name: write(name, A=spd((2,), 4)), ["(2, 4, 4)", "(2, 3, 3)"]),
        (lambda name: write(name, A=spd((5,))), ["(5, 3, 3)", "--join"]),
        (lambda name: write(name, A=spd((2,), dtype="f4")), ["float32", "float64"]),
        (lambda name: write(name, A=spd((2,)), B=spd((2,))), ["--b"]),
        (lambda name: write(name, H=spd((2,))), ["name"]),
        (lambda name: scipy.io.savemat(name, {"A": spd((2,)).T}), ["order"]),
        (lambda name: os.truncate(name, 1000), ["truncated"]),
        (lambda name: (os.remove(name), os.symlink("1.h5", name)), ["twice"]),
    ],
)
@pytest.mark.parametrize("ranks", [1, 2])
def test_a_file_that_differs_is_named_before_any_work(spoil, words, ranks):
    pattern = write_steps(A=spd((9, 2)))
    spoil("steps/7.h5")
    assert_refused(run("eigh", pattern, "out.h5", ranks=ranks), "steps/7.h5", *words)
    assert files_here() == []


def test_vectors_do_not_become_a_matrix():
    assert_refused(run("svd", write_steps(A=np.eye(3)), "out.h5", "--a", "/A"), "(3,)")


def test_patterns_and_lists_that_cannot_serve():
    pattern = write_steps(A=spd((2,)))
    assert_refused(run("eigh", "steps/*.hdf", "out.h5"), "no file matches", "steps/*.hdf")
    for output in ("steps/out.h5", Path("steps/../steps/1.h5").absolute()):
        assert_refused(run("eigh", "st*/*.h5", output, "--force"), "matches the output")
    assert_refused(run("eigh", "steps/0.h5", "steps/1.h5", "out.h5"), "quotes")
    summary("eigh", pattern, "out.h5")
    for text, word in [
        ("\n# none\n", "names no file"),
        ("steps/0.h5\nlost.h5", "lost.h5"),
        ("out.h5", "out.h5"),
    ]:
        Path("list.txt").write_text(text)
        assert_refused(run("svd", "@list.txt", "out.h5", "--force"), word)
    write("what[1]?.h5", A=np.eye(2))
    assert summary("eigh", "what[1]?.h5", "one.h5")["datasets"]["status"] == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_as_people_type_it(encoding):
    write_steps(A=spd((3,)))
    os.rename("steps/1.h5", "a né $x.h5")
    Path("list.txt").write_bytes(
        'steps/2.h5 \r\n\r\n# the rest\r\n  "a né $x.h5"\r\nsteps/0.h5'.encode(encoding)
    )
    summary("eigh", "@list.txt", "out.h5")
    assert listed("out.h5") == ["steps/2.h5", "a né $x.h5", "steps/0.h5"]


@pytest.mark.parametrize("flags", [[], ["--mean-over", "all"]])
def test_a_campaign_is_resumed_unless_a_file_has_changed(flags):
    a = spd((6, 3000))
    job = ["eigh", write_steps(A=a), "out.h5", "--resume", "--memory", "1M", *flags]
    assert summary(*job, "--time-limit", "0", code=75)["pending"] > 0
    write_steps(6, A=a[:1])
    assert_refused(run(*job), "1 more file", "--append")
    os.remove("steps/6.h5")
    os.utime("steps/4.h5")
    assert_refused(run(*job), "--trust-input")
    summary(*job, "--trust-input", ranks=2)
    assert_same("out.h5", one_run("eigh", *flags, A=a))
    assert listed("out.h5", "time") == [k / 2 for k in range(6)]


def test_dimensions_are_kept_and_coordinates_only_if_all_files_agree():
    for k in range(3):
        a = xarray.DataArray(spd((2,), seed=k), {"site": [10, 20]}, ("site", "i", "j"))
        xarray.Dataset({"A": a}, attrs={"time": k / 4}).to_netcdf(f"s{k}.nc")
    summary("eigh", "s?.nc", "out.h5")
    with xarray.open_dataset("out.h5") as opened:
        assert opened.eigenvalues.dims == ("file", "site", "mode")
        assert opened.site.values.tolist() == [10, 20]
    with batchsolve.open_results("out.h5") as output:
        assert output.to_xarray().time.values.tolist() == [0, 0.25, 0.5]
    xarray.Dataset({"A": a.assign_coords(site=[20, 30])}).to_netcdf("s3.nc")
    for flags in (["--append"], ["--force"]):
        summary("eigh", "s?.nc", "out.h5", *flags)
        with xarray.open_dataset("out.h5") as opened:
            assert (opened.eigenvalues.dims, list(opened.coords)) == (("file", "site", "mode"), [])


def test_inspect_takes_the_same_inputs():
    a = spd((4, 2))
    pattern = write_steps(A=a)
    (array,) = summary("inspect", pattern, "--item", "5")["arrays"]
    assert (array["batch"], array["values"], array["faults"]) == ([4, 2], a[2, 1].tolist(), [])
    write("steps/4.h5", A=spd((3,)))
    assert "steps/4.h5" in run("inspect", pattern).stdout
    (array,) = summary("inspect", pattern, "--join")["arrays"]
    assert (array["batch"], array["faults"]) == ([11], [])


@pytest.mark.skipif(SANITIZED, reason="the sanitizer holds freed memory")
@pytest.mark.parametrize("compression", [None, "gzip"])
def test_ten_thousand_files_under_a_limit_of_descriptors(compression):
    for folder, files in (("steps", 10_000), ("few", 100)):
        with h5py.File("model.h5", "w") as file:
            file.create_dataset("A", data=spd((20_000 // files,)), compression=compression)
            file.attrs["time"] = 1.0
        model = Path("model.h5").read_bytes()
        os.mkdir(folder)
        for k in range(files):
            Path(f"{folder}/{k}.h5").write_bytes(model)
    flags = ["out.h5", "--force", "--device", "cpu", "--values-only"]
    summary("eigh", "steps/*.h5", *flags, ranks=2, **limited(resource.RLIMIT_NOFILE, 256))
    values = read("out.h5")[0]["eigenvalues"]
    np.testing.assert_allclose(
        values, np.broadcast_to(np.linalg.eigvalsh(spd((2,))), (10_000, 2, 3))
    )
    # The same items on one thread, so that the buffers are the same and only the files differ.
    few, many = (
        peak_memory("eigh", f"{folder}/*.h5", *flags, "--threads", "1")
        for folder in ("few", "steps")
    )
    assert many - few < 1000 * 10_000

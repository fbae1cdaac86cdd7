"""Links, virtual datasets, raw files and unwritten data: the numbers read are the numbers meant."""

import json
import os
import resource
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from program import SANITIZED, assert_refused, limited, peak_memory, refusal, run, solve_file, write
from stored import assert_reads, growing, join, numbered, numbers_read

NAN = np.nan


@pytest.mark.parametrize("storage", [{}, {"compression": "gzip"}])
def test_a_chain_of_links_leads_to_its_own_dataset(folder, storage):
    os.mkdir("sub")
    with h5py.File("sub/data.h5", "w") as file:
        file["A"] = numbered(3, 100)
        file.create_dataset("g/new", data=numbered(3), **storage)
        file["g/alias"] = h5py.SoftLink("new")
    write("sub/middle.h5", y=h5py.ExternalLink("data.h5", "/g"))
    write("in.h5", A=h5py.SoftLink("/x/alias"), x=h5py.ExternalLink("sub/middle.h5", "/y"))
    assert_reads([1, 2, 3], "in.h5")
    for name in ["sub/middle.h5", "sub/data.h5"]:
        assert "is the input" in refusal("eigh", "in.h5", name, "--force")
    os.rename("sub", "moved")
    assert_refused(run("eigh", "in.h5", "out.h5"), "/A", "sub/middle.h5", "missing")
    os.renames("moved", "prefix/sub")
    assert_reads([1, 2, 3], "in.h5", env={"HDF5_EXT_PREFIX": "none:prefix"})


def test_circles_are_refused(folder):
    write("links.h5", A=h5py.SoftLink("/B2"), B2=h5py.ExternalLink("links.h5", "/A"))
    assert "circle" in refusal("svd", "links.h5", "out.h5")
    join("one.h5", ["other.h5"], 2)
    join("other.h5", ["one.h5"], 2)
    assert "circle" in refusal("svd", "one.h5", "out.h5")


@pytest.mark.parametrize("storage", [{}, {"compression": "gzip"}], ids=["flat", "compressed"])
def test_more_sources_than_descriptors(folder, storage):
    count = 300 if SANITIZED or storage else 10_000
    names = [f"{i}.h5" for i in range(count)]
    for i, name in enumerate(names):
        with h5py.File(name, "w") as file:
            file.create_dataset("A", data=numbered(2, 1 + 2 * i), **storage)
    join("in.h5", names, 2)
    few_files = limited(resource.RLIMIT_NOFILE, 64)
    job = ["eigh", "in.h5", "out.h5", "--device", "cpu", "--values-only", "--memory", "40K"]
    assert run(*job, "--time-limit", 0, **few_files).returncode == 75
    assert run(*job, "--resume", **few_files).returncode == 0
    with h5py.File("out.h5") as file:
        assert np.array_equal(file["eigenvalues"][:, 0], np.arange(1, 2 * count + 1))
    # An open dataset costs HDF5 some 15 KB for each mapping, and up to 9 MB besides.
    if not SANITIZED:
        join("one.h5", names[:1], 2)
        peaks = [
            peak_memory("eigh", name, f"{name}.out", "--device", "cpu", "--memory", "16M")
            for name in ("one.h5", "in.h5")
        ]
        assert peaks[1] - peaks[0] < 11e6 + 17e3 * count


def selections(draw, length, count):
    """`count` rising indices below `length`, as a slice or as a list."""
    if draw(st.booleans()):
        return sorted(draw(st.sets(st.integers(0, length - 1), min_size=count, max_size=count)))
    step = draw(st.integers(1, max((length - 1) // max(count - 1, 1), 1)))
    start = draw(st.integers(0, length - 1 - step * (count - 1)))
    return slice(start, start + step * (count - 1) + 1, step)


@given(data=st.data())
def test_any_mapping_reads_as_numpy_places_it(tmp_path_factory, data):
    """Matrices of 1 x 1 show every number. Later mappings cover earlier ones."""
    folder = tmp_path_factory.mktemp("mapped")
    shape = data.draw(st.lists(st.integers(1, 7), min_size=1, max_size=3))
    expected, layout = np.full(shape, NAN), h5py.VirtualLayout((*shape, 1, 1), "f8")
    for i in range(data.draw(st.integers(1, 4))):
        counts = [data.draw(st.integers(1, length)) for length in shape]
        own = [count + data.draw(st.integers(0, 3)) for count in counts]
        values = 1000 * i + np.arange(1.0, np.prod(own) + 1).reshape(own)
        storage = data.draw(
            st.sampled_from([{}, {"dtype": ">i4"}, {"chunks": True, "compression": "gzip"}])
        )
        with h5py.File(folder / f"{i}.h5", "w") as file:
            file.create_dataset("x", data=values[..., None, None], **storage)
        listed = data.draw(st.integers(0, len(shape) - 1))  # h5py takes a list on one axis only
        to, taken = (
            tuple(
                selections(data.draw, length, count)
                if axis == listed
                else slice(length - count, length)
                for axis, (length, count) in enumerate(zip(lengths, counts, strict=True))
            )
            for lengths in (shape, own)
        )
        layout[to] = h5py.VirtualSource(f"{i}.h5", "x", (*own, 1, 1))[taken]
        expected[to] = values[taken]
    with h5py.File(folder / "in.h5", "w") as file:
        file.create_virtual_dataset("A", layout)
    start = data.draw(st.integers(0, expected.size - 1))
    assert_reads(
        expected.ravel()[start:], folder / "in.h5", "--items", f"{start}:", "--device", "cpu"
    )


def test_each_entry_from_its_own_file_and_blocks_of_larger_matrices(folder):
    count = 40_000
    a = numbered(count)
    entries, blocks = (h5py.VirtualLayout(a.shape, "f8") for _ in range(2))
    for i, j in np.ndindex(2, 2):
        entries[:, i, j] = h5py.VirtualSource(write(f"{i}{j}.h5", x=a[:, i, j]), "x", (count,))
    write("large.h5", x=np.pad(a, [(0, 0), (1, 2), (2, 0)], constant_values=7))
    blocks[:] = h5py.VirtualSource("large.h5", "x", (count, 5, 4))[:, 1:3, 2:]
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("entries", entries)
        file.create_virtual_dataset("blocks", blocks)
    for name in ["entries", "blocks"]:
        assert_reads(a[:, 0, 0], "in.h5", "--a", name)
    assert_reads(a[:, 0, 0], join("nested.h5", ["in.h5"], count, dataset="entries"))


def test_sources_that_grow_and_series(folder):
    write("even.h5", A=numbered(5))
    write("odd.h5", A=numbered(2, 10))
    growing("in.h5", [("even.h5", (0, 3, 2), True), ("odd.h5", (2, 3, 1), True)])
    assert_reads([1, 2, 10, 3, 4, 11, 5], "in.h5")
    for i in range(12):
        write(f"part%{i}.h5", A=numbered(2, 1 + 2 * i))
    growing("in.h5", [("part%%%b.h5", (0, 2, 2), False)])
    assert_reads(np.arange(1, 25), "in.h5")
    assert "is the input" in refusal("eigh", "in.h5", "part%11.h5", "--force")
    os.remove("part%5.h5")
    assert_refused(run("eigh", "in.h5", "out.h5"), "part%5.h5", "missing", "part%6.h5")


def test_sources_that_are_missing_or_short(folder):
    write("short.h5", A=numbered(1))
    for name, words in [
        ("100%%.h5", ["100%.h5", "missing"]),
        ("short.h5", ["short.h5", "4 numbers"]),
    ]:
        assert_refused(run("eigh", join("in.h5", [name], 2), "out.h5"), *words)


@pytest.mark.parametrize("prefix", ["${ORIGIN}/parts", "nowhere:data/parts", "x:${ORIGIN}/parts"])
def test_the_prefix_of_virtual_sources(folder, prefix):
    os.makedirs("data/parts")
    write("data/parts/a.h5", A=numbered(2))
    write("a.h5", A=numbered(2, 50))
    assert_reads([1, 2], join("data/in.h5", ["a.h5"], 2), env={"HDF5_VDS_PREFIX": prefix})


@pytest.mark.parametrize("dtype", ["<f8", ">f4", "<i2", ">c16"])
def test_raw_files_beside_the_input(folder, dtype):
    os.mkdir("data")
    raw = numbered(5000).astype(dtype).tobytes()
    Path("data/one").write_bytes(b"skip" + raw[:1001])
    Path("data/two").write_bytes(raw[1001:])
    with h5py.File("data/in.h5", "w") as file:
        pieces = [("one", 4, 1001), ("two", 0, h5py.h5f.UNLIMITED)]
        file.create_dataset("A", (5000, 2, 2), dtype, external=pieces)
    beside = {"env": {"HDF5_EXTFILE_PREFIX": "${ORIGIN}"}}
    assert_reads(np.arange(1, 5001), "data/in.h5", **beside)
    assert "is the input" in refusal("eigh", "data/in.h5", "data/two", "--force", **beside)
    assert "one" in refusal("eigh", "data/in.h5", "out.h5")


def test_what_was_never_written_is_nonfinite(folder):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("none", (2, 2, 2), "f8")
        file.create_dataset("chunk", (3, 2, 2), "f4", chunks=(1, 1, 2))[:2] = numbered(2)
        file["chunk"][2, 0] = [3, 0]
        file.create_dataset("gzip", (3, 2, 2), "i4", chunks=(1, 2, 2), compression=4)[1] = 0
        file.create_dataset("fill", (2, 2, 2), "f8", fillvalue=-9999)[0] = numbered(1)
        file.create_dataset("complex", (2, 2, 2), "c8", fillvalue=np.complex64(-4))[0] = (
            numbered(1) + 0j
        )
    for name, expected, as_fill in [
        ("none", [NAN, NAN], [0, 0]),
        ("chunk", [1, 2, NAN], [1, 2, 0]),
        ("gzip", [NAN, 0, NAN], [0, 0, 0]),
        ("fill", [1, NAN], [1, -19998]),
        ("complex", [1, NAN], [1, -8]),
    ]:
        assert_reads(expected, "in.h5", "--a", name)
        assert np.allclose(numbers_read("in.h5", "--a", name, "--unwritten-as-fill"), as_fill)
    assert "--unwritten-as-fill" in run("eigh", "in.h5", "out.h5", "--a", "chunk").stdout
    assert_reads([1, NAN, NAN, NAN], join("v.h5", ["in.h5"], 2, 4, "fill"))
    write("ones.h5", A=numbered(2))
    join("v.h5", ["ones.h5"], 2, 3, fillvalue=1)  # which is no mark in the source
    assert_reads([1, 2, NAN], "v.h5")
    assert np.allclose(numbers_read("v.h5", "--unwritten-as-fill"), [1, 2, 0])


def test_unwritten_parts_of_other_arrays(folder):
    with h5py.File("in.h5", "w") as file:
        file.update({"A/indptr": [0, 1, 2], "A/indices": [0, 1], "S/basis": numbered(1)})
        file.create_dataset("A/data", (3, 2), "f8", chunks=(1, 2))[:2] = 2
        file.create_dataset("b", (3, 2), "f8", chunks=(1, 2))[1:] = 4
        file.create_dataset("S/coefficients", (2, 1), "f8", chunks=(1, 1))[0] = 5
    np.testing.assert_array_equal(solve_file("solve", "in.h5", code=3)["x"][:, 0], [NAN, 2, NAN])
    assert_reads([5, NAN], "in.h5", "--a", "S")


@pytest.mark.parametrize("chunks", [(140_000, 1, 1), (20_000, 2, 1), (70_000, 3, 2)])
def test_large_chunks_that_split_the_items_are_read_in_few_calls(folder, chunks):
    a = np.arange(1.0, 150_001)[:, None, None] * np.diag([1, 2, 3, 4])
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("A", data=a, chunks=chunks)

    def reads():
        return int(dict(map(str.split, Path("/proc/self/io").read_text().splitlines()))["syscr:"])

    before = reads()
    done = run("eigh", "in.h5", "out.h5", "--values-only", "--memory", "16M", "--device", "cpu")
    assert (done.returncode, reads() - before < 5000) == (0, True)
    with h5py.File("out.h5") as file:
        assert np.allclose(file["eigenvalues"][()], np.diagonal(a, axis1=1, axis2=2))


M = np.array([[1.0, 2], [0, 1]])


def x_of(source, *flags):
    return solve_file("solve", source, "--b", write("b.h5", b=[3.0, 1]) + ":/b", *flags)["x"]


@pytest.mark.parametrize("writer", ["Octave", "JLD2", "JLD", "R", "MATLAB"])
def test_a_column_major_array_keeps_its_order_through_links_and_mappings(folder, writer):
    path = "H/value" if writer == "Octave" else "H"
    with h5py.File("data.h5", "w", userblock_size=512) as file:
        file[path] = [M.T, M.T]
        marks = {"Octave": "OCTAVE_NEW_FORMAT", "R": "rhdf5-NA.OK", "MATLAB": "MATLAB_class"}
        file["H"].attrs[marks.get(writer, "none")] = 1
    with open("data.h5", "r+b") as file:
        file.write(
            {
                "JLD2": b"HDF5-based Julia Data Format",
                "JLD": b"Julia data file (HDF5), version 0.1",
            }.get(writer, b"")
        )
    write("link.h5", A=h5py.ExternalLink("data.h5", path))
    write("variable.h5", A=h5py.ExternalLink("data.h5", "H"))
    for name in [
        "data.h5",
        "link.h5",
        "variable.h5",
        join("virtual.h5", ["data.h5"], 2, dataset=path),
    ]:
        assert np.allclose(x_of(name), 1), name
    write("plain.h5", **{path: [M.T, M.T]})
    join("mixed.h5", ["data.h5", "plain.h5"], 2, dataset=path)
    assert "--order" in refusal("inv", "mixed.h5", "out.h5")
    assert np.allclose(x_of("mixed.h5", "--order", "column"), 1)


def test_results_by_columns_serve_as_an_input(folder):
    write("in.h5", A=np.linalg.inv(M).T)
    assert run("inv", "in.h5", "out.h5", "--order", "column").returncode == 0
    assert np.allclose(x_of("out.h5", "--a", "inverse"), 1)


def test_the_integer_na_of_r(folder):
    with h5py.File("in.h5", "w") as file:
        file["A"] = np.array([np.eye(2), [[1, 0], [0, -(2**31)]]], "i4")
        file["A"].attrs["rhdf5-NA.OK"] = [1]
    assert_reads([1, NAN], "in.h5")


def test_complex_numbers_on_a_last_axis(folder):
    a = np.array([[[2, 1j], [-1j, 2]]])
    with h5py.File("triqs.h5", "w") as file:
        file["H"] = np.stack([a.real, a.imag], -1)
        file["H"].attrs["__complex__"] = "1"
        file["vector"] = np.ones((3, 2))
        file["vector"].attrs["__complex__"] = "1"
    for name in ["triqs.h5", join("virtual.h5", ["triqs.h5"], 1, dataset="H", item=(2, 2, 2))]:
        assert np.allclose(solve_file("inv", name)["inverse"], np.linalg.inv(a))


def test_a_partial_file_is_no_input(folder):
    write("in.h5", A=numbered(5000))
    assert (
        run(
            "inv", "in.h5", "out.h5", "--memory", "40K", "--device", "cpu", "--time-limit", 0
        ).returncode
        == 75
    )
    shutil.copy("out.h5.partial", "renamed.h5")
    join("virtual.h5", ["renamed.h5"], 5000, dataset="inverse")
    for name in ["out.h5.partial", "renamed.h5", "virtual.h5"]:
        assert_refused(run("eigh", name, "next.h5"), "partial", "--resume")
    last = json.loads(run("inspect", "out.h5.partial", "--item", 4999, "--json").stdout)
    assert last["item"]["status"] == "pending"
    assert {name: "values" in each for name, each in last["datasets"].items()} == dict.fromkeys(
        ["status", "residual", "inverse", "rcond"], False
    )
    assert run("inv", "in.h5", "out.h5", "--resume").returncode == 0
    assert np.allclose(numbers_read("out.h5", "--a", "inverse"), 1 / np.arange(1, 5001))
    assert run("generate", "hermitian", "made.h5", "--count", 2, "--size", 2).returncode == 0
    assert "did not end" in refusal("eigh", shutil.copy("made.h5", "made.h5.partial"), "next.h5")

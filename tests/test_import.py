"""`import`: text, Matrix Market and .npy."""

import json
import os
import tempfile

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from importing import imported, save
from matrices import normal
from program import SANITIZED, assert_refused, peak_memory, read, run, solve_file
from public import SQUARE_MATRICES, public_file

A = np.array([[1.5, -0.002], [30, 4.25]])
Z = np.array([[1 + 2j, -3.5j], [4, 0.1 - 1e-3j]])
BANNER = "%%MatrixMarket matrix "


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.5 -0.002\n30 4.25", A),
        (
            "\ufeffA, run 7 (final)\r\n\r\n1.5,-2e-3,\r\n# note\r\n30, 4.25 ! last\r\n,,\r\n",
            A,
        ),
        ("1.5\t-2.0D-3\r3.0d+1\t4.25\r", A),
        ("first;second\n1,5;-0,002\n30;4,25\n", A),
        ("1,5\t-0,002\n30\t4,25\n", A),
        ('"1.5","−0.002"\n"30","4.25"\n', A),
        ("1.5 -0.002;\n30 4.25;\n".encode("utf-16"), A),
        ("1,2\n3,4\n", [[1, 2], [3, 4]]),
        ("0,1\n-2.5,3\n", [[0, 1], [-2.5, 3]]),
        ("100,200\n1.5,250.5\n", [[100, 200], [1.5, 250.5]]),
        ("1.5\t\t-0.002\n30.0000000\t4.25\n", A),
        (BANNER + "array unsigned-integer general\n1 2\n3\n4\n", [[3, 4]]),
        ("1.0-100 inf\n-NaN .5\n", [[1e-100, np.inf], [np.nan, 0.5]]),
        ("1+2i -3.5i\n4 1e-1-1e-3i\n", Z),
        (" (1+2j)  (-0-3.5j)\n (4+0j)  (0.1-0.001j)\n", Z),
        ("1.0 + 2.0i   0 - 3.5i\n4 + 0im   0.1 - 0.001im\n", Z),
        ("(1.0,2.0) (0,-3.5)\n(4, 0) (0.1,-1D-3)\n", Z),
        ("1+2i;-3,5i\n4;0,1-0,001i\n", Z),
    ],
)
def test_text_as_people_save_it(folder, text, expected):
    found = imported("--a", save("a.txt", text), env={"LC_ALL": "de_DE.UTF-8"})["A"]
    assert np.array_equal(found, [expected], equal_nan=True)
    assert np.iscomplexobj(found) == np.iscomplexobj(expected)


@given(
    a=arrays.arrays(
        st.sampled_from(["float64", "complex128"]),
        arrays.array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=4),
    ),
    separator=st.sampled_from([" ", "\t", ",", ", ", ";", "   "]),
    newline=st.sampled_from(["\n", "\r\n", "\n\n", " # note\n"]),
    title=st.sampled_from(["", "A title\n", "\ufeff", "% 1 2 3\n"]),
    exponent=st.sampled_from("eED"),
    unit=st.sampled_from("ij"),
    comma=st.booleans(),
)
def test_any_table_in_any_style_is_read_exactly(
    a, separator, newline, title, exponent, unit, comma
):
    def spell(x):
        text = f"{x.real:.17e}" + (f"{x.imag:+.17e}{unit}" if np.iscomplexobj(a) else "")
        return text.replace("e", exponent).replace(
            ".", "," if comma and "," not in separator else "."
        )

    with tempfile.TemporaryDirectory() as folder:
        save(f"{folder}/a", title + "".join(separator.join(map(spell, row)) + newline for row in a))
        assert run("import", "in.h5", "--a", "a", cwd=folder).returncode == 0
        found = read(f"{folder}/in.h5")[0]["A"][0]
    assert np.array_equal(found.view(float), a.view(float), equal_nan=True)


@given(
    seed=st.integers(0, 99),
    field=st.sampled_from(["real", "complex", "integer", "pattern"]),
    symmetry=st.sampled_from(["general", "symmetric", "skew-symmetric", "hermitian"]),
    sparse=st.booleans(),
)
def test_any_matrix_market_file_is_read_as_scipy_reads_it(seed, field, symmetry, sparse):
    rng = np.random.default_rng(seed)
    a = normal(rng, (4, 4), "complex128" if field == "complex" else "float64") * (
        rng.random((4, 4)) < 0.6
    )
    a = {
        "general": a[:3],
        "symmetric": a + a.T,
        "skew-symmetric": a - a.T,
        "hermitian": a + a.conj().T,
    }[symmetry]
    a = (9 * a).astype(int) if field == "integer" else a
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        stored = scipy.sparse.coo_array(a) if sparse or field == "pattern" else a
        scipy.io.mmwrite("a.mtx", stored, field=field, symmetry=symmetry)
        expected = scipy.sparse.coo_array(scipy.io.mmread("a.mtx")).toarray()
        assert np.array_equal(imported("--a", "a.mtx")["A"][0], expected)


@pytest.mark.parametrize("name", [*SQUARE_MATRICES.split(), "lp_afiro"])
def test_public_matrices(folder, name):
    path = public_file(f"mtx/{name}.mtx")
    expected = scipy.sparse.coo_array(scipy.io.mmread(path)).toarray()
    assert np.array_equal(imported("--a", path)["A"][0], expected)


def test_different_patterns_are_merged_and_their_sources_recorded(folder):
    a = [np.diag([1.0, 2, 3]), np.diag([1, 2, 3]) + 1j * np.eye(3, k=1), np.fliplr(np.eye(3))]
    names = ["first.mtx", "it's é.mtx", "-.mtx"]
    for name, matrix in zip(names, a, strict=True):
        scipy.io.mmwrite(name, scipy.sparse.coo_array(matrix))
    scipy.io.mmwrite("b.mtx", np.array([[1.0], [2], [3]]))
    found = imported("--a", *names, "--b=b.mtx")
    assert np.array_equal(found["A"], a)
    assert (found["A/indices"].size, found["b"].shape) == (7, (1, 3))
    assert [name.decode() for name in found["sources/A"]] == names
    assert np.allclose(
        solve_file("solve", "in.h5")["x"], [np.linalg.solve(each, [1, 2, 3]) for each in a]
    )
    assert "source    it's é.mtx" in run("inspect", "in.h5", "--item", 1).stdout
    save("dense.txt", "1 2 3\n4 5 6\n7 8 9")
    assert np.array_equal(imported("--a", names[1], "dense.txt")["A"][0], a[1])


@pytest.mark.parametrize("base", [0, 1])
def test_plain_csr(folder, base):
    np.savetxt("IA.txt", np.array([0, 2, 3, 5]) + base, "%.7e")
    np.savetxt("JA.txt", [np.array([2, 0, 1, 0, 2]) + base], "%d", ",")
    save("A.txt", "1,5\n2\n3,25\n4\n5\n")
    save("more.txt", "1 2 3\n4 5")
    save("b.txt", "1 2 3")
    flags = ["--indptr", "IA.txt", "--indices", "JA.txt", "--values", "A.txt", "more.txt"]
    found = imported(*flags, "--b", "b.txt", "b.txt")
    assert np.array_equal(
        found["A"], [[[2, 0, 1.5], [0, 3.25, 0], [4, 0, 5]], [[2, 0, 1], [0, 3, 0], [4, 0, 5]]]
    )
    assert np.array_equal(found["b"], 2 * [[1, 2, 3]])
    assert imported(*flags, "--columns", 5)["A"].shape == (2, 3, 5)
    assert_refused(
        run("import", "no.h5", *flags[:-2], "b.txt"), "b.txt has 3 values", "JA.txt has 5"
    )
    assert_refused(run("import", "no.h5", *flags, "--columns", 2), "JA.txt", "of indices, in row")
    save("JA.txt", "0\n1.5\n")
    assert_refused(run("import", "no.h5", *flags), "JA.txt: line 2", "1.5")


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f2", ">f4", "<f8", ">c8", "<c16", ">i2", "u1", "?"])
def test_npy(folder, dtype, order):
    a = np.asarray(
        abs(9 * normal(np.random.default_rng(0), (3, 2, 4, 5), "float64"))
        * (1 - 2j if "c" in dtype else 1),
        dtype,
        order,
    )
    np.save("a.npy", a)
    np.save("b.npy", a[..., 0])
    np.save("one.npy", np.asarray(a[0, 0], order=order))
    found = imported("--a", "a.npy", "a.npy", "--b", "b.npy", "b.npy")
    assert np.array_equal(found["A"], np.concatenate([a, a]))
    assert np.array_equal(found["b"], np.concatenate([a, a])[..., 0])
    assert (np.finfo(found["A"].dtype).bits == 32) == (dtype in ["<f2", ">f4", ">c8"])
    assert np.array_equal(imported("--a", "one.npy")["A"], a[0, :1])


@pytest.mark.skipif(SANITIZED, reason="ASan keeps what is freed")
def test_memory_does_not_grow_with_the_files_or_the_batch(folder):
    scipy.io.mmwrite("a.mtx", scipy.sparse.random_array((100, 100), density=0.2, rng=0))
    a = np.asfortranarray(np.random.default_rng(0).random((400_000, 6, 6), "float32"))
    np.save("large.npy", a)
    np.save("small.npy", np.asfortranarray(a[:60_000]))
    for few, many in [(3 * ["a.mtx"], 2000 * ["a.mtx"]), (["small.npy"], ["large.npy"])]:
        peaks = [peak_memory("import", "in.h5", "--force", "--a", *files) for files in (few, many)]
        assert peaks[1] < 1.15 * peaks[0]
    assert np.array_equal(read("in.h5")[0]["A"], a)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", ["no numbers"]),
        ("1 2\n\n3\n", ["line 3", "1 number", "line 1 has 2"]),
        ("1 2\n3 4x\n", ["line 2", "'4x'"]),
        ("l.5 2\n3 4\n", ["line 1", "'l.5'", "#"]),
        ("NA\n3\n", ["line 1", "'NA'"]),
        ("#N/A,2.0\n3,4\n", ["line 1"]),
        ("1.0,,2\n", ["line 1", "empty"]),
        ("1 (2.5)\n", ["line 1", "'(2.5)'"]),
        ("1 1e999\n", ["line 1", "too large"]),
        ("1 2; 3 4\n", ["line 1", "semicolons"]),
        ("1.234,5;2\n", ["line 1", "decimal commas"]),
        ("1,234 2,345\n3,456 4\n", ["line 1", "thousands", "--decimal"]),
        ("0,1,2\n1.5,2,3\n", ["line 1", "number the columns"]),
        ("0,1\n1.5,2\n3,4\n", ["line 1", "number the columns"]),
        ("0,1,2\n4,1,0\n1,4,1\n0,1,4\n", ["line 1", "number the columns"]),
        ("1,234.5\t2,000.0\n3,100.0\t4,500.5\n", ["line 1", "thousands"]),
        ("1,034,567\t2,000\n", ["line 1", "thousands"]),
        ('"","V1","V2"\n"1",1,0\n"2",0,1\n', ["line 2", "row.names"]),
        ('"V1" "V2"\n"1" 1 0\n"2" 0 1\n', ["line 2", "row.names"]),
        ("1.5\t\t2.5\n\t3.5\t4.5\n", ["line 2", "empty"]),
        (b"\x89HDF\r\n", ["is HDF5"]),
        (b"1\x002", ["neither text"]),
        (BANNER + "coordinate real general\n2 2 3\n1 1 1\n", ["line 2", "3 entries", "has 1"]),
        (BANNER + "coordinate real general\n2 2 1\n3 1 1\n", ["line 3", "row is 3", "1 to 2"]),
        (BANNER + "coordinate real general\n2 2 1\n1 1 1 2\n", ["line 3", "more than the 3"]),
        (BANNER + "coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n", ["line 4", "both triangles"]),
        (
            BANNER + "coordinate real general\n1000000000 1000000000 1\n1 1 1\n",
            ["line 2", "absurd"],
        ),
        (BANNER + "array real general\n1000000 1000000\n1\n", ["1000000000000 entries", "has 1"]),
        (BANNER + "array quaternion general\n", ["line 1", "'quaternion'"]),
        (
            b"\x93NUMPY\x01\x00\x47\x00{'descr': '<f8', 'fortran_order': False, "
            b"'shape': (9000000000, 9, 9), }",
            ["5832000000000 bytes", "has 0"],
        ),
    ],
)
def test_what_is_wrong_or_in_doubt_is_refused(folder, text, words):
    assert_refused(run("import", "in.h5", "--a", save("a.txt", text)), "a.txt", *words)
    assert os.listdir() == ["a.txt"]


def test_files_that_do_not_go_together(folder):
    save("a", "1 2\n3 4")
    save("three", "1 2 3")
    save("doubt", "1,5\n2,5\n")
    for flags, words in [
        (["--a", "a", "a", "--b", "a", "doubt", "--decimal", "comma"], ["doubt has shape (2, 1)"]),
        (["--a", "a", "--b", "three"], ["three has 3 numbers", "2 rows"]),
        (["--a", "a", "a", "a", "--b", "a", "a"], ["(3,)", "(2,)"]),
        (["--a", "a", "--b", "doubt"], ["doubt: line 1", "--decimal"]),
        (["--a", "a", "--indptr", "a"], ["one of"]),
        (["--a", "missing"], ["cannot open missing"]),
        (["--a"], ["at least one file"]),
    ]:
        assert_refused(run("import", "in.h5", *flags), *words)
    assert_refused(run("import", "a", "--a", "a", "--force"), "is the input")
    assert np.array_equal(
        imported("--a", "a", "--b", "doubt", "--decimal", "comma")["b"], [[1.5, 2.5]]
    )
    summary = json.loads(
        run("import", "other.h5", "--a", "a", "--b", "doubt", "--decimal", "point", "--json").stdout
    )
    assert summary["datasets"]["b"] == [1, 2, 2]

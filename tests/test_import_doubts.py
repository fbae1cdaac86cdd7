"""`import` of files that can mean two things, and of those that only look so."""

import os
import struct

import numpy as np
import pytest
from importing import imported, save
from program import assert_refused, refusal, run, solve_file
from public import public_file

T2 = [[2, -1], [-1, 2]]
TRIPLETS = "1 1 2.0\n1 2 -1.0\n2 1 -1.0\n2 2 2.0\n"
OCTAVE = "# Created by Octave\n# name: {}\n# type: {}\n"
DENSE, SPARSE = ["--table", "dense"], ["--table", "triplets"]


def skip(lines):
    return ["--skip-rows", str(lines)]


@pytest.mark.parametrize(
    ("text", "flags", "meant"),
    [
        (TRIPLETS, SPARSE, T2),
        (TRIPLETS, DENSE, np.loadtxt(TRIPLETS.splitlines())),
        ("0,0,2\n1,1,2\n1,0,-1\n0,1,-1\n", SPARSE, T2),
        ("1 1 2\n2 2 3\n3 3 4\n", SPARSE, np.diag([2, 3, 4])),
        ("1.0e0 1.0e0 2.0\n1.0e0 2.0e0 -1.0\n2.0e0 1.0e0 -1.0\n2.0e0 2.0e0 2.0\n", SPARSE, T2),
        ("1 1 2.0 0.5\n2 3 -1.0 0.0\n", SPARSE, [[2 + 0.5j, 0, 0], [0, 0, -1]]),
        (
            OCTAVE.format("S", "sparse matrix")
            + "# nnz: 2\n# rows: 3\n# columns: 3\n1 1 5\n2 1 7\n",
            SPARSE,
            [[5, 0, 0], [7, 0, 0], [0, 0, 0]],
        ),
        ("ARMA_MAT_TXT_FN008\n2 2\n 2.0 -1.0\n -1.0 2.0\n", skip(2), T2),
        ("ARMA_MAT_TXT_FN008\n1 2\n 2.5 -1.0\n", skip(2), [[2.5, -1]]),
        ("1 3\n1.5 2 3\n", skip(1), [[1.5, 2, 3]]),
        ("0,1,2\n4,0,1\n2,1,0\n", skip(1), [[4, 0, 1], [2, 1, 0]]),
        ("0,1,2\n4,0,1\n2,1,0\n", DENSE, [[0, 1, 2], [4, 0, 1], [2, 1, 0]]),
        ("1,2\n2.0,-1.0\n-1.0,2.0\n", skip(1), T2),
        ("2,-1\n-1,2\n,\n,\n", DENSE, T2),
        ("# slice 0\n2 -1\n-1 2\n# slice 1\n2 -1\n-1 2\n", DENSE, T2 + T2),
        (OCTAVE.format("T", "matrix") + "# rows: 4\n# columns: 3\n" + TRIPLETS, SPARSE, T2),
        ("0 1\n2 -1\n-1 2\n", skip(1), T2),
        ("#NV;2\n2;-1\n-1;2\n", skip(1), T2),
        ("******** ********\n2 -1\n-1 2\n", skip(1), T2),
        ("Common scale factor is 1000\n\n2 -1\n-1 2\n", skip(1), T2),
        ("4,5\t1,25\n2,0\t1.500,75\n", ["--decimal", "comma"], [[4.5, 1.25], [2, 1500.75]]),
        ("1.234,5;2\n", ["--decimal", "comma"], [[1234.5, 2]]),
        ("1.0,2.0 3.0,4.0\n", ["--decimal", "point"], [[1, 2, 3, 4]]),
        (OCTAVE.format("A", "matrix") + "2 -1\n\n\n# name: B\n# type: matrix\n-1 2\n", DENSE, T2),
    ],
)
def test_the_flag_that_a_refusal_names_settles_it(folder, text, flags, meant):
    assert flags[0] in refusal("import", "in.h5", "--a", save("a.txt", text))
    assert np.array_equal(imported("--a", "a.txt", *flags)["A"], [meant])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,1, 1,1, 2.0e+00\n1,2, 1,1, -1.0e+00\n1,2, 1,2, 2.0e+00\n", ["degrees of freedom"]),
        ("2 2 4\n" + TRIPLETS, ["--table triplets"]),
        (
            OCTAVE.format("r", "double_range") + "# base, limit, increment\n1 4 1\n",
            ["line 3", "type"],
        ),
        (OCTAVE.format("D", "diagonal matrix") + "# rows: 2\n# columns: 2\n1\n1\n", ["line 3"]),
        ("# rows: 3\n# columns: 2\n1 2\n3 4\n", ["3 x 2", "2 x 2"]),
        (",x,y\n0,2.0,1.0\n1,1.0,2.0\n", ["row labels", "index=False"]),
        (",x,y\n7,2,1\n3,1,2\n", ["row labels"]),
        ("\tx\ty\n0\t2\t1\n1\t1\t2\n", ["row labels"]),
        ("0,2.0,1.0\n1,1.0,2.0\n", ["row labels"]),
        ("id,u\n0,2.5\n1,1.5\n2,0.5\n3,4.5\n", ["row labels"]),
        ("4,1\n#N/A N/A,2\n1,5\n", ["line 2"]),
        ("4,1\n#Error,2\n1,5\n", ["line 2"]),
        ("Err:502,Err:503\n3,4\n", ["line 1"]),
        ("V1 V2\n1 2 1\n2 1 2\n", ["row labels"]),
        ("1;2\n#NV;2\n3;4\n", ["line 2", "'#NV'"]),
        ("1,5;2\n#WERT!;2,5\n", ["line 2", "'#WERT!'"]),
        ("1\t2\n####\t####\n3\t4\n", ["line 2", "'####'"]),
        ("1\n#ЗНАЧ!\n3\n", ["line 2"]),
        ("1,2,#NV\n3,4,#NV\n", ["line 1", "'#NV'"]),
        ("1 2 #NV\n3 4 #NV\n", ["line 1", "'#NV'"]),
        ("1.#INF 2\n3 4\n", ["line 1"]),
        ("********     2.0\n     3.0     4.0\n", ["line 1"]),
        ("****************\n     3.0     4.0\n", ["line 1"]),
        ("********\n     3.0\n", ["line 1"]),
        ("? ?\n3 4\n", ["line 1"]),
        ("Err:502,Err:502\n3,4\n", ["line 1"]),
        ("x,y\n1.0,2.0\n,\n3.0,4.0\n", ["line 3", "empty", "nan"]),
        ("x,y\n,\n3.0,4.0\n", ["line 2", "empty"]),
        ("1.0\t2.0\n\t\n", ["line 2", "empty"]),
        ("1\u00a0234 5\n2\u00a0345 6\n", ["line 1", "thousands"]),
        ("1 234\t5\n2 345\t6\n", ["line 1", "thousands"]),
    ],
)
def test_what_could_be_something_else_is_refused_with_the_cause(folder, text, words):
    assert_refused(run("import", "in.h5", "--a", save("a.txt", text)), "a.txt", *words)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        (OCTAVE.format("A", "matrix") + "# rows: 2\n# columns: 2\n 2 -1\n -1 2\n\n\n", T2),
        ("%% MatrixMarket matrix coordinate real general\n2 2 4\n" + TRIPLETS, T2),
        ("MatrixMarket matrix array real symmetric\r2 2\r2\r-1\r2\r", T2),
        ("Stiffness,\n,\nx,y\n2,-1\n-1,2\n", T2),
        ("Stiffness,\n,\n2,-1\n-1,2\n", T2),
        ("Run 7 of 2024\n**********\n2 -1\n-1 2\n", T2),
        ("##########\n#comment\n#X Y\n#9 9\n# 9 9\n2 -1\n#END OF ROW\n-1 2 #TODO\n####\n", T2),
        ("x y\n--- ---\n2\u00a0\u22121\n\ufeff-1\u00a02\n\x1a", T2),
        ("2 -1\n-1 2\n".encode("utf-32"), T2),
        (b"Gr\xf6\xdfe\n2e\xe2\x88\x920 -1\n-1 2\n", T2),
        ("1 0 0\n0 1 0\n0 0 1\n", np.eye(3)),
        ("0 1 1\n1 0 1\n1 1 0\n", 1 - np.eye(3)),
        ("0,1,2\n1,0,1\n2,1,0\n", [[0, 1, 2], [1, 0, 1], [2, 1, 0]]),
        ("1 0 0 2.5\n0 1 0 2.5\n0 0 1 2.5\n", np.c_[np.eye(3), np.full(3, 2.5)]),
        (2 * "1 0 0.5\n1 1 1.5\n", 2 * [[1, 0, 0.5], [1, 1, 1.5]]),
        ("# type: long-range coupling\n#x,y\n2,-1\n#9,9\n-1,2\n", T2),
        ("2 1 0\n1 2 1\n0 1 2\n", [[2, 1, 0], [1, 2, 1], [0, 1, 2]]),
        ("1 1 1\n1 2 3\n1 3 6\n", [[1, 1, 1], [1, 2, 3], [1, 3, 6]]),
        ("1 1 1\n1 2 4\n1 3 9\n1 4 16\n", np.vander([1, 2, 3, 4], 3, True)),
        ("1 2 3\n4 5 6\n7 8 9\n10 11 12\n", np.arange(1, 13).reshape(4, 3)),
        ("t y\n1 0.5\n2 0.7\n3 0.2\n", [[1, 0.5], [2, 0.7], [3, 0.2]]),
        ("100 200\n300 400\n", [[100, 200], [300, 400]]),
        ("0." + 400 * "0" + "25e401\n", [[2.5]]),
    ],
)
def test_what_only_looks_doubtful_is_read(folder, text, meant):
    assert np.array_equal(imported("--a", save("a.txt", text))["A"], [meant])


def test_a_size_line_above_triplets(folder):
    save("a.txt", "2 2 4\n" + TRIPLETS)
    assert "--skip-rows 1" in refusal("import", "in.h5", "--a", "a.txt", *SPARSE)
    assert np.array_equal(imported("--a", "a.txt", *SPARSE, *skip(1))["A"], [T2])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,1,2\n1,1,2.0\n2,2,2.0\n", "--skip-rows 1"),
        (",i,j,v\n0,1,1,2.0\n1,2,2,2.0\n", "row labels"),
        ("0,1,1,2.0\n1,2,2,2.0\n", "row labels"),
        ("0,0,0,2.0\n1,1,1,2.0\n", "row labels"),
    ],
)
def test_triplets_with_labels(folder, text, cause):
    assert cause in refusal("import", "in.h5", "--a", save("a.txt", text), *SPARSE)


@pytest.mark.parametrize(
    ("numbers", "is_in_order"),
    [("0.1 0.15 0.2 0.25 0.5", True), ("-1 -2 0 1", False), ("1.5 10.5 2.5", False)],
)
def test_files_are_numbered_with_fractions_and_signs(folder, numbers, is_in_order):
    files = [save(f"V{number}.txt", number) for number in numbers.split()]
    assert run("import", "in.h5", "--a", *files).returncode == (0 if is_in_order else 2)
    found = imported("--a", *files, "--file-order", "natural")["A"].ravel()
    assert list(found) == sorted(map(float, numbers.split()))


def test_right_sides(folder):
    save("a.txt", "1 0 0\n0 1 0\n0 0 1\n")
    flags = ["--a", "a.txt", "--b", save("b.txt", "1,5\n1.200,5\n2,5\n")]
    assert "--decimal" in refusal("import", "in.h5", *flags)
    assert np.array_equal(imported(*flags, "--decimal", "comma")["b"], [[1.5, 1200.5, 2.5]])
    save("b.txt", "0,1.5\n1,2.5\n2,3.5\n")
    assert "row labels" in refusal("import", "no.h5", *flags)
    save("b.txt", "%%MatrixMarket matrix coordinate real general\n3 1 1\n2 1 5\n")
    assert "stored dense" in run("import", "other.h5", *flags).stderr


def test_numbered_files(folder):
    for k in [1, 2, 10]:
        save(f"K{k}.txt", f"{k}\n")
        save(f"f{k}.txt", f"{k}\n")
    np.save("f.npy", [[1.0], [2], [10]])
    listed = ["--a", "K1.txt", "K10.txt", "K2.txt"]
    message = refusal("import", "in.h5", *listed, "--b", "f.npy")
    assert all(
        words in message for words in ["K10.txt", "--file-order natural", "--file-order given"]
    )
    assert list(imported(*listed, "--file-order", "given")["A"].ravel()) == [1, 10, 2]
    for sides in [["f.npy", "--file-order", "natural"], ["f1.txt", "f10.txt", "f2.txt"]]:
        imported(*listed, "--b", *sides)
        assert np.allclose(solve_file("solve", "in.h5")["x"], 1)
    assert "--file-order" in refusal(
        "import", "no.h5", *listed, "--b", "f1.txt", "f2.txt", "f10.txt"
    )


@pytest.mark.parametrize(
    ("header", "dtype"),
    [
        ("{'descr': '<f8', 'fortran_order': False, 'shape': ( 2, 2 ), }", "<f8"),
        ("{'descr': 'f8', 'fortran_order': True, 'shape': (2,2,)}", "f8"),
        ('{ "shape" : (2, 2),\n "descr" : "<d", "fortran_order" : False }', "<f8"),
        ("{'descr': '>H', 'fortran_order': False, 'shape': (2, 2)}" + 5000 * " ", ">u2"),
        ("{'descr': 'complex64', 'fortran_order': False, 'shape': (2, 2)}", "c8"),
        ("{'descr': '>i8', 'fortran_order': False, 'shape': (2, 2)}", ">i8"),
        ("{'descr': '|b1', 'fortran_order': False, 'shape': (2, 2)}", "u1"),
    ],
    ids=range(7),
)
def test_npy_headers_that_numpy_reads(folder, header, dtype):
    start = b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header) + 1) + header.encode() + b"\n"
    save("a.npy", start + np.array([255, 0, 3, 1], dtype).tobytes())
    assert np.array_equal(
        imported("--a", "a.npy")["A"][0],
        np.load("a.npy") != 0 if "b1" in header else np.load("a.npy"),
    )


@pytest.mark.parametrize("dtype", ["<f2", ">f2", ">i2", "<u2"])
def test_every_number_of_two_bytes(folder, dtype):
    a = np.arange(2**16, dtype="u2").view(dtype).reshape(-1, 4, 4)
    np.save("a.npy", a)
    assert np.array_equal(imported("--a", "a.npy")["A"], a, equal_nan=True)


@pytest.mark.parametrize(
    ("name", "words"),
    [("g20.rua", ["Harwell-Boeing", "hb_read"]), ("tiny_system", ["PETSc", "matrixmarket"])],
)
def test_other_formats_are_named_with_a_way_to_convert(folder, name, words):
    path = public_file(f"formats/other/{name}")
    assert_refused(run("import", "in.h5", "--a", path), *words)
    assert_refused(run("solve", path, "out.h5"), *words)
    assert not os.listdir()

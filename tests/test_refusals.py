"""Bad input gets exit code 2 and one clear message, quickly, and leaves nothing behind."""

import os
import resource
from pathlib import Path

import h5py
import numpy as np
import pytest
from matrices import hermitian
from program import assert_refused, run, write


def hollow(shape, dtype="f8"):
    """A huge dataset that takes no space."""
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("A", shape, dtype, chunks=(1,) * (len(shape) - 1) + (2,))


def truncated():
    write("in.h5", A=hermitian(1000, 4, "float64"))
    os.truncate("in.h5", 50_000)


def unknown_filter():
    with h5py.File("in.h5", "w") as file:
        dataset = file.create_dataset("A", (2, 2), "f8", compression=399, allow_unknown_filter=True)
        dataset.id.write_direct_chunk((0, 0), bytes(32))


BAD_FILES = {
    "missing": (lambda: None, ["in.h5", "No such file"]),
    "folder": (lambda: os.mkdir("in.h5"), ["in.h5", "folder"]),
    "pipe": (lambda: os.mkfifo("in.h5"), ["in.h5", "not a regular file"]),
    "empty": (lambda: Path("in.h5").touch(), ["in.h5", "not an HDF5 file"]),
    "text": (lambda: Path("in.h5").write_text("1 2\n2 1\n"), ["in.h5", "not an HDF5 file"]),
    "old MATLAB": (lambda: Path("in.h5").write_text("MATLAB 5.0 MAT-file"), ["in.h5", "-v7.3"]),
    "truncated": (truncated, ["in.h5", "truncated"]),
    "no matrix": (lambda: write("in.h5", x=[1, 2]), ["in.h5", "no dataset /A"]),
    "two matrices": (lambda: write("in.h5", H=np.eye(2), S=np.eye(2)), ["/H, /S", "--a"]),
    "group": (lambda: write("in.h5", **{"A/x": [1]}), ["/A", "group"]),
    "dangling link": (lambda: write("in.h5", A=h5py.ExternalLink("gone.h5", "/A")), ["/A"]),
    "not square": (lambda: write("in.h5", A=np.zeros((5, 3, 4))), ["/A", "(5, 3, 4)", "square"]),
    "vector": (lambda: write("in.h5", A=np.zeros(4)), ["/A", "(4,)", "square"]),
    "scalar": (lambda: write("in.h5", A=1.0), ["/A", "()", "square"]),
    "no rows": (lambda: write("in.h5", A=np.zeros((2, 0, 0))), ["/A", "(2, 0, 0)"]),
    "strings": (lambda: write("in.h5", A=np.array([[b"a"]])), ["in.h5", "/A", "strings"]),
    "compound": (lambda: write("in.h5", A=np.zeros((2, 2), "f8,f8")), ["/A", "f0/f1", "r/i"]),
    "filter": (unknown_filter, ["/A", "399", "HDF5_PLUGIN_PATH"]),
    "item beyond memory": (lambda: hollow((1, 10**6, 10**6)), ["/A", "TiB", "memory"]),
    "output beyond the disk": (lambda: hollow((10**14, 2, 2)), ["out.h5", "PiB", "free"]),
    "beyond 64 bits": (lambda: hollow((2**31, 2**15, 2**15)), ["/A", "64-bit"]),
}

BAD_FLAGS = {
    "--valuesonly": ["--valuesonly", "did you mean --values-only"],
    "--frobnicate": ["--frobnicate", "--help"],
    "--count 3": ["eigh has no option --count"],
    "-force": ["did you mean --force"],
    "--force=yes": ["--force takes no value"],
    "extra.h5": ["3 arguments", "INPUT OUTPUT"],
    "--a /H": ["no dataset /H", "it has /A"],
    "--a gone.h5:/A": ["gone.h5", "No such file"],
    "--subset": ["--subset needs a value"],
    "--subset 2": ["--subset", "LO:HI"],
    "--subset 2:2": ["--subset", "40 eigenvalues"],
    "--subset 0:41": ["--subset", "40 eigenvalues"],
    "--subset -41:": ["--subset", "40 eigenvalues"],
    "--subset -1:-1": ["--subset", "40 eigenvalues"],
    "--subset --1:": ["--subset"],
    "--grid 2x2": ["--grid", "/A", "lattice"],
    "--grid 2x0": ["--grid", "'2x0'"],
    "--items 3:2": ["--items", "5 items"],
    "--items 0:6": ["--items", "5 items"],
    "--items 0:99999999999999999999": ["--items", "START:STOP"],
    "--uplo both": ["--uplo", "lower|upper"],
    "--tolerance nan": ["--tolerance", "positive"],
    "--threads 0": ["--threads", "from 1"],
    "--memory lots": ["--memory", "512M"],
    "--memory 1K": ["one item of 40 x 40", "--memory 1M"],
    "--method qr": ["'qr'", "fused, block, syevd, syevj, simd, lapack"],
    "--method fused": ["fused", "32", "n = 40"],
    "--method lapack --device gpu": ["lapack", "cpu"],
    "--gpus 0 --device cpu": ["--gpus"],
    "--gpus 0,": ["--gpus", "0,2"],
}


def refuse(*arguments, words, ranks=1, **options):
    before = sorted(os.listdir())
    assert_refused(run(*arguments, ranks=ranks, timeout=20, **options), *words)
    assert sorted(os.listdir()) == before


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("kind", BAD_FILES)
def test_bad_file(folder, kind, ranks):
    make, words = BAD_FILES[kind]
    make()
    refuse("eigh", "in.h5", "out.h5", words=words, ranks=ranks)


@pytest.fixture
def good_input(folder):
    write("in.h5", A=hermitian(5, 40, "float64"))


@pytest.mark.parametrize("flags", BAD_FLAGS)
def test_bad_flags(good_input, flags):
    refuse("eigh", "in.h5", "out.h5", *flags.split(), words=BAD_FLAGS[flags])


def test_a_bad_flag_is_reported_once_for_all_ranks(good_input):
    refuse("eigh", "in.h5", "out.h5", "--nope", words=["--nope"], ranks=3)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], ["expected a command"]),
        (["eigsh"], ["'eigsh'", "did you mean eigh"]),
        (["eigh", "in.h5"], ["INPUT OUTPUT"]),
        (["eigh", "in.h5", "nowhere/out.h5"], ["nowhere", "No such file"]),
        (["eigh", "in.h5", ".", "--force"], ["folder"]),
        (["eigh", "in.h5", "/dev/null", "--force"], ["not a regular file"]),
        (["eigh", "in.h5", ""], ["empty"]),
        (["generate", "odd", "a.h5", "--count", 1, "--size", 1], ["'odd'", "hermitian"]),
        (["generate", "spd", "a.h5", "--count", 1], ["--size"]),
        (["generate", "spd", "a.h5", "--count", 2**62, "--size", 2**30], ["a.h5", "free"]),
        (["generate", "spd", "in.h5", "--count", 1, "--size", 1], ["in.h5 exists", "--force"]),
    ],
    ids=str,
)
def test_bad_arguments(good_input, arguments, words):
    refuse(*arguments, words=words)


@pytest.mark.parametrize("alias", [os.link, os.symlink])
@pytest.mark.parametrize("name", ["out.h5", "out.h5.partial", "out.h5.partial.new"])
def test_the_input_is_refused_as_output_under_any_name(good_input, alias, name):
    alias("in.h5", name)
    write("link.h5", A=h5py.ExternalLink("in.h5", "/A"))
    before = Path("in.h5").read_bytes()
    for source in ["in.h5", "link.h5"]:
        refuse("eigh", source, "out.h5", "--force", words=[name, "is the input"])
    assert Path("in.h5").read_bytes() == before


def test_a_file_size_limit(good_input):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    refuse("eigh", "in.h5", "out.h5", words=["out.h5", "ulimit"], preexec_fn=limit)


def test_an_item_beyond_the_default_cap_names_the_flag_that_admits_it(folder):
    hollow((1, 8000, 8000))
    done = run("eigh", "in.h5", "out.h5", "--device", "cpu")
    assert_refused(done, "default cap is 2.0 GiB", "--memory")
    advice = done.stderr.split()[-2:]
    assert run("eigh", "in.h5", "out.h5", "--device", "cpu", "--dry-run", *advice).returncode == 0


@pytest.mark.parametrize("flags", [["--device", "gpu"], ["--method", "syevd"], ["--gpus", "0"]])
def test_asking_for_a_gpu_never_falls_back(good_input, flags):
    done = run("eigh", "in.h5", "out.h5", *flags, env={"CUDA_VISIBLE_DEVICES": ""})
    assert done.returncode == 1
    assert f"cannot run on the gpu as {flags[0]} asks" in done.stderr
    assert os.listdir() == ["in.h5"]


@pytest.mark.gpu
def test_a_gpu_that_is_not_there(good_input):
    refuse("eigh", "in.h5", "out.h5", "--gpus", "0,63", words=["--gpus", "GPU 63"], ranks=2)


def test_an_output_that_is_a_link(good_input):
    os.symlink("elsewhere.h5", "out.h5")
    refuse("eigh", "in.h5", "out.h5", "--force", words=["out.h5", "symbolic link"])

"""Wannier90's files, against Wannier90's own bands."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from marks import every_device
from program import assert_refused, run, solve_file
from public import public_file

# One orbital that hops to its neighbours at ±1. The one at +1 is as near as its image at −2.
CHAIN = "chain\n1\n3\n1 1 1\n-1 0 0 1 1 -1.0 0.0\n0 0 0 1 1 0.5 0.0\n1 0 0 1 1 -1.0 0.0\n"
SHIFTS = (
    "## shifts\n-1 0 0 1 1\n2\n0 0 0\n3 0 0\n0 0 0 1 1\n1\n0 0 0\n1 0 0 1 1\n2\n0 0 0\n-3 0 0\n"
)


@every_device
@pytest.mark.parametrize("model", ["hr", "tb"])
def test_silicon_has_the_bands_of_wannier90(folder, model, device):
    terms, points, shifts, reference = (
        public_file(f"batches/wannier/Si2_valence_{name}")
        for name in [f"{model}.dat", "band.kpt", "wsvec.dat", "band.dat"]
    )
    done = run("import", "si.h5", "--wannier", terms, "--points", points)
    assert (done.returncode, str(shifts) in done.stdout) == (0, True), done.stderr
    bands = solve_file("eigh", "si.h5", "--device", device, ranks=2)["eigenvalues"]
    expected = np.loadtxt(reference)[:, 1].reshape(4, -1).T
    print(f"at most {1000 * abs(bands - expected).max():.4f} meV from _band.dat")
    assert abs(bands - expected).max() < 1e-4


def test_the_shifts_are_found_named_or_left_out(folder):
    Path("chain_hr.dat").write_text(CHAIN)
    Path("other.dat").write_text(SHIFTS)
    k = 2 * np.pi * np.arange(8) / 8
    plain, shifted = 0.5 - 2 * np.cos(k), 0.5 - np.cos(k) - np.cos(2 * k)

    def check(flags, used, band):
        done = run(
            "import",
            "in.h5",
            "--wannier",
            "chain_hr.dat",
            "--grid",
            "8x1x1",
            "--force",
            "--json",
            *flags,
        )
        assert json.loads(done.stdout)["wsvec"] == used
        assert np.allclose(solve_file("eigh", "in.h5")["eigenvalues"].ravel(), band)

    check([], None, plain)
    check(["--wsvec", "other.dat"], "other.dat", shifted)
    shutil.copy("other.dat", "chain_wsvec.dat")
    check([], "chain_wsvec.dat", shifted)
    check(["--wsvec", "none"], None, plain)


@pytest.mark.parametrize(
    ("shifts", "words"),
    [
        (SHIFTS[:-7], ["ends here"]),
        (SHIFTS + "2 0 0 1 1\n", ["more than"]),
        (SHIFTS.replace("\n1 0 0 1 1", "\n2 0 0 1 1"), ["line 9", "no such lattice vector"]),
        (SHIFTS.replace("\n1 0 0 1 1", "\n0 0 0 1 1"), ["line 9", "twice"]),
    ],
)
def test_the_shifts_of_another_model_are_refused(folder, shifts, words):
    Path("chain_hr.dat").write_text(CHAIN)
    Path("chain_wsvec.dat").write_text(shifts)
    done = run("import", "in.h5", "--wannier", "chain_hr.dat", "--grid", "2x1x1")
    assert_refused(done, "chain_wsvec.dat", "--wsvec none", *words)


def test_a_list_of_points_that_is_cut_short(folder):
    Path("chain_hr.dat").write_text(CHAIN)
    Path("chain_band.kpt").write_text("  3\n0.0 0.0 0.0 1.0\n0.1 0.0 0.0 1.0\n")
    done = run("import", "in.h5", "--wannier", "chain_hr.dat", "--points", "chain_band.kpt")
    assert_refused(done, "3 points", "has 2")


def test_the_shifts_are_found_beside_the_target_of_a_link(folder):
    Path("model").mkdir()
    Path("model/chain_hr.dat").write_text(CHAIN)
    Path("model/chain_wsvec.dat").write_text(SHIFTS)
    Path("link.dat").symlink_to("model/chain_hr.dat")
    done = run("import", "in.h5", "--wannier", "link.dat", "--grid", "8x1x1", "--json")
    assert json.loads(done.stdout)["wsvec"].endswith("model/chain_wsvec.dat")

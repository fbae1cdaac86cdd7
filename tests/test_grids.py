"""--grid, against the same job with its points stored, and subsets that count from the end."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from batchsolve import Sweep, write_input
from marks import every_device_option
from matrices import hermitian
from program import (
    SANITIZED,
    assert_refused,
    assert_same_bits,
    eigh,
    peak_memory,
    run,
    solve_file,
)
from test_sweeps import CHAIN, assert_close, periodic


def model(**parts):
    given = periodic("complex128")
    return Sweep(given.basis, lattice=given.lattice, **parts)


def points_of(*lengths):
    return np.moveaxis(np.indices(lengths), 0, -1) / lengths


@every_device_option
@pytest.mark.parametrize("stored", [{}, {"points": np.zeros((3, 2))}], ids=["none", "other"])
def test_a_grid_gives_the_results_of_its_points(folder, stored, device):
    write_input("points.h5", model(points=points_of(7, 5)), np.ones(5))
    write_input("in.h5", model(**stored), np.ones(5))
    for operation, name in [("eigh", "eigenvectors"), ("solve", "x")]:
        expected = solve_file(operation, "points.h5", *device)[name]
        assert_close(
            solve_file(operation, "in.h5", "--grid", "7x5", *device)[name], expected, "float64"
        )


def test_any_items_on_any_ranks_with_a_b_on_the_same_grid(folder):
    overlap = periodic("complex128", seed=1)
    for name, parts in [("points.h5", {"grid": (6, 11)}), ("in.h5", {})]:
        write_input(
            name, model(**parts), overlap=Sweep(overlap.basis, lattice=overlap.lattice, **parts)
        )
    assert np.array_equal(stored_points(), points_of(6, 11))
    flags = ["--items", "9:60", "--device", "cpu"]
    found = solve_file("eigh", "in.h5", "--grid", "6X11", "--memory", "100K", *flags, ranks=2)
    assert_same_bits(found, solve_file("eigh", "in.h5", "--grid", "6x11", *flags))
    assert_close(
        found["eigenvalues"], solve_file("eigh", "points.h5", *flags)["eigenvalues"], "float64"
    )


def stored_points():
    with h5py.File("points.h5") as file:
        return file["A/points"][()]


def test_the_grid_is_recorded_for_resume_and_verify(folder):
    write_input("in.h5", model())
    job = ["eigh", "in.h5", "out.h5"]
    assert run(*job, "--grid", "4x6", "--time-limit", 0).returncode == 75
    assert_refused(run(*job, "--grid", "6x4", "--resume"), "--grid was", "4x6", "6x4")
    assert run(*job, "--grid", "4x6", "--resume").returncode == 0
    assert json.loads(run("verify", "in.h5", "out.h5", "--json").stdout)["checked"] == 24
    with h5py.File("out.h5", "a") as file:
        file["eigenvalues"][3, 2] = file["eigenvalues"][2, 3]
    assert json.loads(run("verify", "in.h5", "out.h5", "--json").stdout)["wrong"] == 1


def test_a_wannier_model_needs_no_points(folder):
    Path("chain_hr.dat").write_text(CHAIN)
    assert run("import", "in.h5", "--wannier", "chain_hr.dat").returncode == 0
    assert "3 terms, whose points --grid must give" in run("inspect", "in.h5").stdout
    assert "-1.5" in run("inspect", "in.h5", "--grid", "4x1x1", "--item", 0).stdout
    band = 0.5 + ((-2 + 1j) * np.exp(2j * np.pi * np.arange(4) / 4)).real
    assert np.allclose(solve_file("eigh", "in.h5", "--grid", "4x1x1")["eigenvalues"].ravel(), band)
    assert_refused(run("eigh", "in.h5", "no.h5"), "/A", "no points", "--grid with 3 lengths")
    assert_refused(run("eigh", "in.h5", "no.h5", "--grid", "4x4"), "(3, 3)", "the grid is 4x4")
    huge = "x".join(3 * [str(2**30)])
    assert_refused(run("eigh", "in.h5", "no.h5", "--grid", huge), "under 2^63")
    for grid, words in [("4x4", "three lengths"), ("1048576x1048576x1048576", "no.h5")]:
        assert_refused(run("import", "no.h5", "--wannier", "chain_hr.dat", "--grid", grid), words)


@pytest.mark.skipif(SANITIZED, reason="sanitizers change time and memory")
def test_a_large_grid_takes_the_memory_of_a_small_one(folder):
    Path("chain_hr.dat").write_text(CHAIN)
    assert run("import", "in.h5", "--wannier", "chain_hr.dat").returncode == 0
    job = ["eigh", "in.h5", "out.h5", "--force", "--device", "cpu", "--items", "1000:200000"]
    small, large = (peak_memory(*job, "--grid", "x".join(3 * [n])) for n in ["64", "2048"])
    assert large < 1.1 * small


@pytest.mark.parametrize(
    ("subset", "chosen"), [("-2:", np.s_[-2:]), (":-1", np.s_[:-1]), ("-5:2", np.s_[:2])]
)
def test_a_subset_counts_from_the_end(subset, chosen):
    a = hermitian(3, 5, "float64")
    found, whole = eigh(a, "--subset", subset), eigh(a)
    assert all(
        np.array_equal(found[name], whole[name][..., chosen])
        for name in ["eigenvalues", "eigenvectors"]
    )

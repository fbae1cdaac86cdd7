"""batchsolve.run, and the plot against the files' attributes."""

from pathlib import Path

import batchsolve
import numpy as np
import pytest
from batchsolve.report import draw_report
from campaigns import assert_same, files_here, listed, one_run, spd, write_steps
from program import write

pytestmark = pytest.mark.usefixtures("can_launch")


def test_keywords_are_options():
    a = spd((4, 3))
    write("-in $x.h5", A=a)
    options = {"values_only": True, "subset": slice(-2, None), "shift": -0.5, "no_check": False}
    found = batchsolve.run("eigh", "-in $x.h5", Path("out.h5"), ranks=2, sum_over=[1], **options)
    assert (found["ranks"], found["items"], found["exit_code"]) == (2, 12, 0)
    flags = ["--values-only", "--subset=-2:", "--shift=-0.5", "--sum-over=1"]
    assert_same("out.h5", one_run("eigh", *flags, A=a))


def test_lists_of_files_failures_and_the_other_commands():
    a = spd((3, 2))
    a[1, 1] = -np.eye(3)
    write_steps(A=a)
    with pytest.warns(batchsolve.FailedItemsWarning, match="not_positive_definite"):
        batchsolve.run("cholesky", [Path("steps/1.h5"), "steps/0.h5"], "a.h5")
    assert listed("a.h5") == ["steps/1.h5", "steps/0.h5"]
    assert batchsolve.run("redo", "steps/[01].h5", "a.h5", shift=np.float64(2))["redone"] == 1
    batchsolve.run("cholesky", "steps/2.h5", "b.h5")
    assert batchsolve.run("merge", ["a.h5", "b.h5"], "out.h5")["files"] == 3
    assert batchsolve.run("verify", "steps/*.h5", "out.h5")["checked"] == 6
    assert files_here() == ["a.h5", "b.h5", "out.h5"]


def test_refusals_raise(monkeypatch):
    write("in.h5", A=np.eye(2))
    with pytest.raises(ValueError, match="did you mean --values-only"):
        batchsolve.run("eigh", "in.h5", "out.h5", value_only=True)
    with pytest.raises(ValueError, match=r"lost\.h5"):
        batchsolve.run("eigh", "lost.h5", "out.h5", ranks=2)
    with pytest.raises(TypeError, match="path"):
        batchsolve.run("eigh", "in.h5", "out.h5", mask=np.ones(1))
    monkeypatch.setenv("BATCHSOLVE", "/nowhere/batchsolve")
    with pytest.raises(FileNotFoundError, match="/nowhere"):
        batchsolve.run("eigh", "in.h5", "out.h5")


@pytest.mark.parametrize("against", ["time", "file"])
@pytest.mark.parametrize("options", [{}, {"join": True}, {"histogram": (0, 9, 6), "mean_over": 1}])
def test_plots_against_an_attribute(against, options):
    batchsolve.run("eigh", write_steps(A=spd((5, 4))), "out.h5", **options)
    draw_report("out.h5", "out.svg", against)
    assert f"against {against}" in Path("out.svg").read_text()
    with pytest.raises(ValueError, match=r"no attribute heat.*time"):
        draw_report("out.h5", "out.svg", "heat")
    batchsolve.run("eigh", "steps/*.h5", "out.h5", mean_over=0, force=True)
    with pytest.raises(ValueError, match="first axis"):
        draw_report("out.h5", "out.svg", against)


def test_a_range_lists_rows_and_axes():
    a = spd((2, 3, 4), n=5)
    batchsolve.run("inv", write("in.h5", A=a), "out.h5", rows=range(3), mean_over=range(2))
    with batchsolve.open_results("out.h5") as results:
        assert np.allclose(results["inverse_mean"][()], np.linalg.inv(a).mean((0, 1))[:, :3])

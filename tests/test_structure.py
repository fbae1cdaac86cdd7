"""Every operation has every public part, and the layers of the source stay one-way."""

import re
import subprocess
import sys

import batchsolve
import numpy as np
import pytest
from matrices import definite
from program import ROOT, needs_library, read, run, write
from staged import flags_of

OPERATIONS = re.findall(r"X\((\w+)\)", (ROOT / "src/ops/list.h").read_text())


def test_the_list_has_every_folder():
    folders = [each.name for each in (ROOT / "src/ops").iterdir() if each.is_dir()]
    assert sorted(OPERATIONS) == sorted(folders)


@needs_library
@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_is_whole(folder, name):
    """The program, the verifier, the readers and Python all agree on its results."""
    assert f" bsv_{name}(" in (ROOT / "include/batchsolve.h").read_text()
    assert f"| `{name}` |" in (ROOT / "docs/operations.md").read_text()
    assert name in batchsolve.__all__
    a = definite(5, 3, "complex128")
    takes_b = "b" in getattr(batchsolve, name).__code__.co_varnames and name != "eigh"
    operands = {"A": a, "b": a[..., :2]} if takes_b else {"A": a}
    write("in.h5", **operands)
    needed = {"power": 0.5} if name == "powm" else {}
    expected = getattr(batchsolve, name)(*operands.values(), device="cpu", **needed)
    for output in ["out.h5", "out.mat"]:
        assert run(name, "in.h5", output, "--device", "cpu", *flags_of(needed)).returncode == 0
        assert run("verify", "in.h5", output).returncode == 0
        shown = run("inspect", output).stdout
        with batchsolve.open_results(output) as results:
            assert {*results, "status"} == read(output)[0].keys()
            for result in results:
                assert f"/{result}," in shown
                assert np.array_equal(results[result][:], getattr(expected, result))


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"io/a.c": "run/b.h", "run/b.h": "batchsolve.h"}, "io may not use run"),
        ({"ops/p/op.c": "ops/q/op.h", "ops/q/op.h": "batchsolve.h"}, "one operation alone"),
        ({"ops/p/gpu.c": "cpu/b.h", "cpu/b.h": "batchsolve.h"}, "may not use cpu"),
        ({"io/a.c": "io/b.h", "io/b.h": "io/a.h", "io/a.h": "batchsolve.h"}, "circle"),
        ({"io/a.c": "../run/b.h", "run/b.h": "batchsolve.h"}, "no path"),
        ({"new/a.c": "batchsolve.h"}, "no layer"),
    ],
)
def test_the_check_of_the_layers_can_fail(folder, files, words):
    for name, included in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f'#include "{included}"\n')
    command = [sys.executable, ROOT / "scripts/check_layers.py", folder]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, words in done.stderr) == (1, True)

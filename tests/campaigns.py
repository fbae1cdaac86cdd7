"""What the tests of many files share."""

import json
from pathlib import Path

import h5py
import numpy as np
from program import read, run, write

OWN = ("sources/", "redone")


def spd(shape, n=3, dtype="f8", seed=0):
    x = np.random.default_rng(seed).standard_normal((*shape, n, n))
    return (x @ x.swapaxes(-1, -2) + np.eye(n)).astype(dtype)


def write_steps(first=0, **arrays):
    """The file steps/K.h5 gets entry K - first of each array, and the time K / 2."""
    Path("steps").mkdir(exist_ok=True)
    for index, values in enumerate(zip(*arrays.values(), strict=True), first):
        with h5py.File(
            write(f"steps/{index}.h5", **dict(zip(arrays, values, strict=True))), "a"
        ) as file:
            file.attrs["time"] = index / 2
    return "steps/*.h5"


def summary(*arguments, code=0, **options):
    done = run(*arguments, "--json", **options)
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout)


def results(path):
    return {name: values for name, values in read(path)[0].items() if not name.startswith(OWN)}


def one_run(operation, *flags, **arrays):
    """The results of the same items in one file."""
    done = run(operation, write("whole.h5", **arrays), "expected.h5", "--force", *flags)
    assert done.returncode in (0, 3), done.stderr
    return results("expected.h5")


def assert_same(path, expected, rtol=0):
    """Without `rtol`, in their bits."""
    found = results(path)
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        assert (found[name].dtype, found[name].shape) == (values.dtype, values.shape), name
        if rtol:
            np.testing.assert_allclose(found[name], values, rtol, rtol, err_msg=name)
        else:
            assert found[name].tobytes() == values.tobytes(), name


def listed(path, column="file"):
    values = read(path)[0][f"sources/{column}"]
    return [each.decode() if isinstance(each, bytes) else each for each in values.tolist()]


def runs(path):
    return json.loads(read(path)[1]["runs"])


def files_here():
    return sorted(path.name for path in Path().iterdir() if path.is_file())

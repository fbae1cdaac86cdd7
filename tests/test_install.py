"""What `cmake --install` and CPack give, used from outside the checkout."""

import json
import re
import shutil
import sys

import h5py
import numpy as np
import pytest
import scipy.io
from installed import builds_a_clone, needs_prefix, shell
from program import ROOT, SANITIZED, read, run


def assert_runs_the_main_job(prefix):
    summary = shell(
        prefix,
        """batchsolve generate hermitian in.h5 --count 1000 --size 6 --type complex128 >&2
        RANKS=2 "$SHARE/jobs/workstation.sh" eigh in.h5 out.h5 --json""",
    )
    expected = np.linalg.eigvalsh(read("in.h5")[0]["A"])
    assert np.allclose(read("out.h5")[0]["eigenvalues"], expected)
    assert str(prefix) in read("out.h5")[1]["command"]
    return json.loads(summary)


@needs_prefix
def test_the_moved_tarball_runs_the_main_job_on_the_device_that_the_build_finds(prefix, folder):
    summary = assert_runs_the_main_job(prefix)
    built = json.loads(run("eigh", "in.h5", "other.h5", "--dry-run", "--json").stdout)
    assert (summary["device"], summary["device_reason"]) == (
        built["device"],
        built["device_reason"],
    )


@needs_prefix
def test_nothing_installed_points_into_the_checkout(prefix, folder):
    search = 'grep -rIlF "$ROOT/" "$PREFIX" || (($? == 1))'
    assert shell(prefix, search, ROOT=ROOT, PREFIX=prefix) == ""
    paths = shell(prefix, 'readelf -d "$PREFIX"/bin/* "$PREFIX"/lib/*.so', PREFIX=prefix)
    assert "libbatchsolve.so.0" in paths
    assert f"{ROOT}/" not in paths


@pytest.mark.skipif(SANITIZED or not (ROOT / ".git").exists(), reason="it needs git, and no build")
@builds_a_clone
def test_a_clone_without_optional_libraries_builds_installs_and_runs(folder, shared_objects):
    script = """git clone --quiet "$URL" clone
        clone/scripts/build.sh -DBSV_CUDA=OFF -DBSV_WERROR=ON -DBSV_{zip,matio,lzf}_LIBRARY=OFF
        cmake --install clone/build --prefix first
        rm -rf clone && mv first 'moved prefix'"""
    shell(folder, script, URL=ROOT.as_uri(), **shared_objects)
    assert assert_runs_the_main_job(folder / "moved prefix")["ranks"] == 2
    a = np.tile(np.eye(2), (100, 1, 1))
    np.savez("libzip.npz", A=a)
    scipy.io.savemat("matio.mat", {"A": a.T})
    with h5py.File("liblzf.h5", "w") as file:
        file.create_dataset("A", data=a, compression="lzf")
    for name in ("libzip.npz", "matio.mat", "liblzf.h5"):
        said = shell(folder / "moved prefix", f"batchsolve inv {name} no.h5 2>&1 || (($? == 2))")
        assert f"built without {name.split('.')[0]}" in said


@needs_prefix
def test_python_finds_the_solvers_of_its_prefix_or_those_that_are_named(prefix, folder):
    show = """ "$PYTHON" -c "import batchsolve; print(batchsolve.inv([[4]]).inverse)" """
    shutil.copytree(prefix / "share/batchsolve/python/batchsolve", "site/batchsolve")
    named = f"BATCHSOLVE_LIBRARY='{prefix}/lib/libbatchsolve.so'"
    script = f"PATH=/usr/bin {show}; PYTHONPATH=site {named} {show}"
    assert shell(prefix, script, PYTHON=sys.executable) == "[[0.25]]\n" * 2
    script = f"(PYTHONPATH=site {show} || true) 2>&1"
    assert "has no solvers; install it with `pip" in shell(prefix, script, PYTHON=sys.executable)


@needs_prefix
def test_the_man_page_has_every_command_and_option(prefix, folder):
    if not shutil.which("man"):
        pytest.skip("man is absent")
    page = shell(prefix, "MANWIDTH=200 LC_ALL=C man --warnings batchsolve 2>&1")
    assert "warning:" not in page
    commands = re.findall(r"^  ([a-z]+)  ", run("--help").stdout, re.MULTILINE)
    assert {"eigh", "doctor"} <= set(commands)
    for command in commands:
        shown = run(command, "--help").stdout
        assert "Usage:" in shown
        for line in shown.splitlines():
            assert line.strip() in page


@needs_prefix
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("i", "inv import inspect"),
        ("eigh in.h5 --t", "--tolerance --threads --time-limit --trust-input"),
        ("solve --assume ", "general spd hermitian lower upper"),
        ("eigh --method s", "syevd syevj simd"),
        ("generate sp", "spd sparse"),
        ("generate spd --type c", "complex64 complex128"),
        ("eigh ", ""),
    ],
)
def test_completion(prefix, folder, typed, offered):
    words = ["batchsolve", *typed.split(" ")]
    script = f"""source "$SHARE/../bash-completion/completions/batchsolve"
        COMP_WORDS=({" ".join(words)}) COMP_CWORD={len(words) - 1}
        _batchsolve batchsolve '{words[-1]}' '{words[-2]}'
        echo "${{COMPREPLY[*]}}" """
    assert shell(prefix, script).strip() == offered


@needs_prefix
def test_the_modulefile_leads_to_the_prefix(prefix, folder):
    if not shutil.which("modulecmd"):
        pytest.skip("Environment Modules is absent")
    script = """PATH=/usr/bin:/bin && unset PKG_CONFIG_PATH CMAKE_PREFIX_PATH PYTHONPATH
        eval "$(MODULEPATH=$SHARE/../modulefiles modulecmd bash load batchsolve)"
        realpath "$(command -v batchsolve)" "$(pkg-config --variable=libdir batchsolve)" \
            "$CMAKE_PREFIX_PATH" "$PYTHONPATH/batchsolve" "$BATCHSOLVE_JOBS/one_node.sbatch" -e"""
    share = "share/batchsolve"
    places = [
        "bin/batchsolve",
        "lib",
        "",
        f"{share}/python/batchsolve",
        f"{share}/jobs/one_node.sbatch",
    ]
    assert shell(prefix, script).splitlines() == [str(prefix.resolve() / each) for each in places]

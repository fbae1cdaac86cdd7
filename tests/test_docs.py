"""Each page's commands and code, in order and as they are printed, on the installed program."""

import os
import re
import sys
from pathlib import Path

import pytest
from installed import needs_prefix, shell
from manual import PAGES, blocks_of
from program import DATA, ROOT
from public import public_file

# Lines that start so are run elsewhere, as they take minutes or need more than this has.
RUN_ELSEWHERE = {
    "scripts/": "scripts/test.sh, which is running",
    "jobs/demo.sh": "test_jobs.py",
    "cmake --install": "test_install.py",
    "cpack": "test_install.py",
    "module ": "test_install.py",
    "pip install": "test_pip.py",
    "srun": "test_slurm.py",
    "sbatch": "test_slurm.py",
    "examples/stan/": "test_examples.py",
    "./curves": "test_examples.py",
    "python examples/stan/": "test_examples.py",
    "python bench/": "benchmarks, for a GPU",
    "build/bench_": "benchmarks, for a GPU",
}
SILICON = DATA / "batches" / "wannier" / "silicon_hr.dat"


def run_line(prefix, line):
    if line.startswith(tuple(RUN_ELSEWHERE)):
        return ""
    if SILICON.name in line:
        public_file("batches/wannier/silicon_hr.dat")
    code = int(found[1]) if (found := re.search(r"# exits (\d+)", line)) else 0
    script = f'python() {{ "$PYTHON" "$@"; }}; code=0; {{ {line}\n}} || code=$?; ((code == {code}))'
    return shell(prefix, script, PYTHON=sys.executable)


@needs_prefix
@pytest.mark.parametrize("page", PAGES)
def test_what_a_page_shows_runs(prefix, can_launch, page):
    os.symlink(prefix / "share" / "batchsolve" / "examples", "examples")
    os.symlink(SILICON, SILICON.name)
    names, printed = {}, ""
    for language, text in blocks_of(page):
        if language == "python":
            exec(text, names)
        elif language == "c":
            Path(re.match(r"/\* (\S+)", text)[1]).write_text(text)
        elif language == "sh":
            printed = "".join(run_line(prefix, line) for line in text.splitlines())
        elif language == "text":
            assert text in printed
        else:  # a synopsis, or a language that is not at hand
            assert language in ("", "matlab", "julia", "cmake")


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in slugs


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [name for name in PAGES if f"{name})" not in readme] == ["README.md"]

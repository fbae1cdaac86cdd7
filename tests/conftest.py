import collections
import os
import random
import shutil
import tempfile

import installed
import program
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
os.environ["BATCHSOLVE_LIBRARY"] = str(program.LIBRARY)
os.environ["BATCHSOLVE"] = str(program.PROGRAM)


def pytest_addoption(parser):
    parser.addoption(
        "--cases",
        type=int,
        metavar="N",
        help="run only N cases of each test, spread over its parameters",
    )


def pytest_collection_modifyitems(config, items):
    """The sample is the same in every run."""
    if most := config.getoption("cases"):
        cases = collections.defaultdict(list)
        for item in items:
            if not item.get_closest_marker("gpu"):
                cases[item.path.name, item.originalname].append(item)
        samples = (
            random.Random(str(test)).sample(each, min(most, len(each)))
            for test, each in cases.items()
        )
        chosen = set().union(*samples)
        items[:] = [item for item in items if item in chosen]


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and (reason := program.why_no_gpu()):
        if "BATCHSOLVE_REQUIRE_GPU" in os.environ:
            pytest.fail(f"no GPU, {reason}")
        pytest.skip(f"no GPU, {reason}")
    if item.get_closest_marker("cudss") and not program.has_cudss():
        pytest.skip("cuDSS is not installed")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def can_launch(folder, monkeypatch):
    """The environment in which batchsolve.run can start mpirun from this process."""
    for name, value in program.environment(2).items():
        if os.environ.get(name) != value:
            monkeypatch.setenv(name, value)
    monkeypatch.setenv("OMPI_MCA_orte_tmpdir_base", str(folder / "session"))


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    if program.SANITIZED:
        pytest.skip("the plain build is the one installed")
    return installed.unpack_tarball(tmp_path_factory.mktemp("installed"))


@pytest.fixture(scope="session")
def shared_objects(tmp_path_factory):
    """The environment in which builds of clones compile each file only once among them. They must
    have their build folder at the same place in the clone. If scripts/test.sh has left a cache of
    optimized objects they start from that, and otherwise they do not optimize."""
    cache = program.PROGRAM.with_name("ccache")
    build_type = "Release" if cache.exists() else "None"
    settings = {"CMAKE_BUILD_TYPE": build_type, "SKBUILD_CMAKE_BUILD_TYPE": build_type}
    if not shutil.which("ccache"):
        return settings
    return settings | {
        "CC": "cc",
        "CMAKE_GENERATOR": "Unix Makefiles",
        "CMAKE_C_COMPILER_LAUNCHER": "ccache",
        "CCACHE_DIR": str(cache if cache.exists() else tmp_path_factory.mktemp("ccache")),
        "CCACHE_BASEDIR": tempfile.gettempdir(),
        "CCACHE_DEPEND": "1",
        "CCACHE_IGNOREOPTIONS": "-Werror",
    }

"""Other builds of OpenBLAS, limits, launchers and GPUs."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import program
import pytest
from dense_cases import dense, general
from long_job import ON_CPU, LongJob, checkpointed, running
from matrices import hermitian
from program import (
    ROOT,
    SANITIZED,
    assert_refused,
    assert_same_bits,
    eigh,
    faulty,
    helper,
    limited,
    needs_library,
    run,
    solve_file,
    write,
    write_script,
)
from slurm import wait_until

JOB = ["eigh", "in.h5", "out.h5"]


def with_openblas(build):
    folders = list(Path("/usr/lib").glob(f"*/openblas-{build}"))
    if not folders:
        pytest.skip(f"Debian's libopenblas0-{build} is not installed")
    return {"env": {"LD_LIBRARY_PATH": str(folders[0])}}


@pytest.mark.parametrize("build", ["serial", "openmp", "pthread"])
def test_every_build_of_openblas_gives_the_bits_of_one_thread(build):
    a, flags = hermitian(200, 200, "complex64"), ["--values-only", "--device", "cpu"]
    options = with_openblas(build)
    threaded = eigh(a, *flags, "--threads", 4, **options)
    assert threaded.summary["retries"] == 0
    assert np.allclose(threaded["eigenvalues"], np.linalg.eigvalsh(a), atol=1e-3)
    options["env"] |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    assert_same_bits(threaded, eigh(a, *flags, "--threads", 1, **options))


@pytest.mark.skipif(SANITIZED, reason="ASan reserves terabytes")
@pytest.mark.parametrize("build", ["serial", "openmp", "pthread"])
@pytest.mark.parametrize("kind", [resource.RLIMIT_AS, resource.RLIMIT_DATA], ids=["-v", "-d"])
def test_a_limit_on_the_address_space_gives_a_result_or_a_quick_error(folder, kind, build):
    a = hermitian(8, 300, "float64")
    write("in.h5", A=a)
    codes = []
    for mebibytes in [270, 330, 400, 1000]:
        options = with_openblas(build) | limited(kind, mebibytes << 20)
        done = run(*JOB, "--force", "--device", "cpu", "--threads", 2, timeout=60, **options)
        codes.append(done.returncode)
        if done.returncode == 0:
            assert np.allclose(program.read("out.h5")[0]["eigenvalues"], np.linalg.eigvalsh(a))
        else:
            assert (done.returncode, "ulimit -v" in done.stderr) == (1, True), done.stderr
    assert codes[-1] == 0


@pytest.mark.parametrize("left_over", ["PMI", "OMPI_COMM_WORLD"])
def test_the_size_that_an_outer_launcher_left_does_not_count(folder, left_over):
    write("in.h5", A=np.eye(2))
    env = {f"{left_over}_SIZE": "1", f"{left_over}_RANK": "0", "SLURM_PROCID": "0"}
    assert_refused(run(*JOB, env=env | {"SLURM_STEP_NUM_TASKS": "4"}), "4 tasks")
    assert run(*JOB, env=env | {"SLURM_STEP_NUM_TASKS": "1"}).returncode == 0


@pytest.mark.parametrize(
    ("library", "plugin"),
    [
        ("Open MPI v4.1.4", "pmix"),
        ("MPICH Version: 4.0.2", "pmi2"),
        ("Intel(R) MPI Library", "pmi2"),
        ("MPICH configure: --with-pmix=/usr", "pmix"),
        ("MPI VERSION : CRAY MPICH version 8", "cray_shasta"),
    ],
)
def test_the_plugin_of_srun_is_that_of_the_mpi(folder, library, plugin):
    env = faulty("mpi", FAULT_MPI=library)
    assert f"--mpi={plugin}," in run(*JOB, env=env | {"SLURM_STEP_NUM_TASKS": "2"}).stderr
    write_script("srun", 'echo "$@"')
    env |= {
        "PATH": f"{folder}:{os.environ['PATH']}",
        "SLURM_CPUS_PER_TASK": "1",
        "BATCHSOLVE": str(program.PROGRAM),
    }
    for script in ["one_node", "many_nodes", "requeue"]:
        done = run(ROOT / "jobs" / f"{script}.sbatch", program="bash", env=env)
        assert done.stdout.startswith(f"--mpi={plugin} "), done.stderr


def test_gpus_of_several_types_add_up(folder):
    write("in.h5", A=np.eye(2))
    env = {"CUDA_VISIBLE_DEVICES": "0", "SLURM_JOB_ID": "1", "SLURM_GPUS": "volta:3,kepler:1"}
    assert "3 of 4 GPUs are idle" in run(*JOB, env=env, program=helper("batchsolve")).stderr


def array_task(number, count):
    numbers = {"ID": number, "MIN": 0, "MAX": count - 1, "COUNT": count}
    env = {f"SLURM_ARRAY_TASK_{name}": str(value) for name, value in numbers.items()}
    command = [
        "bash",
        ROOT / "jobs" / "array.sbatch",
        "eigh",
        "inputs",
        "results",
        *map(str, ON_CPU),
    ]
    env |= program.environment() | {"BATCHSOLVE": str(program.PROGRAM)}
    return subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL)


def test_the_array_loses_no_file_when_others_are_added(folder):
    os.mkdir("inputs")
    names = {os.path.basename(write(f"inputs/step {i}.h5", A=np.eye(2))) for i in range(9)}
    for task in range(3):
        assert array_task(task, 3).wait(timeout=60) == 0
        write(f"inputs/added {task}.h5", A=np.eye(2))
    assert names <= set(os.listdir("results"))


def test_the_array_stops_cleanly_at_its_signal(folder):
    assert "#SBATCH --signal=B:USR1" in (ROOT / "jobs" / "array.sbatch").read_text()
    os.mkdir("inputs")
    job = LongJob(250, "inputs/a.h5")
    os.link("inputs/a.h5", "inputs/b.h5")
    with array_task(0, 1) as task:
        wait_until(lambda: checkpointed("results/a.h5.partial"))
        task.send_signal(signal.SIGUSR1)
        assert task.wait(timeout=60) == 75
    assert os.listdir("results") == ["a.h5.partial"]
    assert 0 < job.assert_right("results/a.h5.partial") < job.count


@pytest.mark.parametrize(
    ("name", "value"), [("btl", "self,vader"), ("pml", "ob1,cm"), ("osc", "sm")]
)
def test_what_open_mpis_parameter_file_chooses_is_kept(folder, monkeypatch, name, value):
    write("in.h5", A=np.eye(2))
    monkeypatch.delitem(program.ENVIRONMENT, f"OMPI_MCA_{name}", raising=False)
    showing = {"HOME": str(folder), "OMPI_MCA_mpi_show_mca_params": "file,enviro"}
    os.mkdir(".openmpi")
    for line in ["", f"{name} = {value}"]:
        Path(".openmpi/mca-params.conf").write_text(f"# ours\n{line}\n")
        done = run(*JOB, "--force", "--device", "cpu", ranks=2, env=showing)
        assert done.returncode == 0, done.stderr
        assert (f"] {name}={value} " in done.stderr) == bool(line)


# Without MPI's shared memory every rank asks rank 0 for its work, as those of other nodes do.
AS_ON_OTHER_NODES = {"OMPI_MCA_osc": "^sm,rdma,ucx"}


def test_other_nodes_have_work_in_hand_while_rank_0_is_paused(folder):
    job = LongJob(400)
    with running(*ON_CPU, ranks=2, env=AS_ON_OTHER_NODES) as process:
        wait_until(checkpointed)
        os.kill(process.rank(0), signal.SIGSTOP)
        at_pause = checkpointed()
        wait_until(lambda: checkpointed() - at_pause > (job.count - at_pause) / 10, 60)
        os.kill(process.rank(0), signal.SIGCONT)
        os.kill(process.rank(0), signal.SIGUSR1)
        assert process.wait(timeout=60) == 75
    assert job.assert_right("out.h5.partial") < job.count * 3 // 4
    job.assert_resumes(ranks=3, env=AS_ON_OTHER_NODES)


@pytest.mark.parametrize(
    ("n", "dtype", "method"),
    [
        (224, "complex128", "block"),
        (225, "complex128", "syevd"),
        (225, "float64", "syevd"),
        (416, "complex64", "block"),
    ],
)
def test_auto_asks_what_a_t4_can_run(folder, n, dtype, method):
    a = hermitian(2, n, dtype)
    t4 = {
        "env": {"CUDA_VISIBLE_DEVICES": "0", "STANDIN_GPU": "T4"},
        "program": helper("batchsolve"),
    }
    output = solve_file("eigh", write("in.h5", A=a), **t4)
    assert output.summary["method"] == method
    atol = 1e-3 if dtype == "complex64" else 1e-8
    assert np.allclose(output["eigenvalues"], np.linalg.eigvalsh(a), atol=atol)
    if method != "block":
        assert_refused(run(*JOB, "--method", "block", **t4), "shared memory", "64.0 KiB")


def python(code, **env):
    env = os.environ | {"PYTHONPATH": str(ROOT / "python")} | env
    done = subprocess.run(
        [sys.executable, "-c", code], env=env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@needs_library
def test_arrays_on_gpu_1_of_a_t4_machine_make_no_context_on_gpu_0(folder):
    shutil.copy(helper("libbatchsolve_cuda.so"), folder)
    shutil.copy(program.LIBRARY, folder)
    code = f"""
import ctypes, json, numpy as np
library, plan = ctypes.CDLL("{folder}/libbatchsolve.so"), ctypes.c_void_p()
arrays = np.eye(240, dtype=complex), np.zeros(240), np.eye(240, dtype=complex), np.ones(1, "u1")
a, values, vectors, status = (ctypes.c_void_p(each.ctypes.data) for each in arrays)
one, n, none = map(ctypes.c_int64, (1, 240, 0))
assert library.bsv_plan_dense(ctypes.byref(plan), b"eigh", 3, n, n, none, b"no-check", None) == 0
results = (ctypes.c_void_p * 2)(values, vectors)
assert library.bsv_plan_execute(plan, None, one, a, None, results, status, None, None) == 0
library.bsv_plan_method.restype = ctypes.c_char_p
module = ctypes.CDLL("{folder}/libbatchsolve_cuda.so")
print(json.dumps([library.bsv_plan_method(plan).decode(),
                  ctypes.c_uint.in_dll(module, "standin_contexts").value,
                  ctypes.c_void_p.in_dll(module, "standin_current_context").value]))"""
    env = {"CUDA_VISIBLE_DEVICES": "0,1", "STANDIN_ARRAYS_ON": "1", "STANDIN_GPU": "T4"}
    assert python(code, **env) == ["syevd", 0b10, None]


@pytest.mark.gpu
@needs_library
def test_a_call_makes_no_context_that_it_does_not_use():
    code = """
import batchsolve, ctypes, json, numpy as np
cuda = ctypes.CDLL("libcuda.so.1")
flags, active, current = ctypes.c_uint(), ctypes.c_int(), ctypes.c_void_p()
assert cuda.cuInit(0) == 0
seen = []
for device in ["cpu", "gpu"]:
    assert batchsolve.eigh(np.eye(2), device=device).device == device
    assert cuda.cuDevicePrimaryCtxGetState(0, ctypes.byref(flags), ctypes.byref(active)) == 0
    assert cuda.cuCtxGetCurrent(ctypes.byref(current)) == 0
    seen.append([active.value, current.value])
print(json.dumps(seen))"""
    assert python(code) == [[0, None], [1, None]]


@pytest.mark.gpu
@needs_library
@pytest.mark.parametrize("order", ["batchsolve h5py torch cupy", "cupy torch h5py batchsolve"])
def test_it_loads_beside_other_packages_in_any_order(order):
    """Each package uses cuSOLVER as soon as it is imported."""
    pytest.importorskip("torch"), pytest.importorskip("cupy")
    code = f"""
import importlib, json, numpy as np
a, found = np.diag(np.arange(70.0)), []
for name in "{order}".split():
    module = importlib.import_module(name)
    if name == "batchsolve":
        found.append(module.eigh(a, device="gpu").eigenvalues[-1])
    elif name != "h5py":
        moved = module.asarray(a, **({{"device": "cuda"}} if name == "torch" else {{}}))
        found.append(float(module.linalg.eigvalsh(moved)[-1]))
print(json.dumps(found))"""
    assert np.allclose(python(code), [69] * 3)


@pytest.mark.gpu
def test_more_items_than_cusolver_takes_at_once():
    a = hermitian(70_000, 4, "float32")
    output = eigh(a, "--method", "syevd")
    assert output.summary["retries"] == 0
    assert np.allclose(output["eigenvalues"], np.linalg.eigvalsh(a), atol=1e-4)


@pytest.mark.gpu
@pytest.mark.parametrize("method", ["block", "cusolver"])
def test_more_right_sides_than_cublas_takes_at_once(method):
    a, b = general(3, (4, 4), "float64") + 9 * np.eye(4), general(3, (4, 600_000), "float64")
    output = dense("solve", a, "--method", method, b=b)
    assert output.summary["retries"] == 0
    assert np.allclose(output["x"], np.linalg.solve(a, b))


@needs_library
@pytest.mark.parametrize("shape", [(400, 300, 300), (1, 1800, 1800)], ids=["many", "one large"])
def test_ctrl_c_ends_a_long_call(shape):
    code = f"""
import batchsolve, json, numpy as np, os, signal, threading, time
a = np.random.default_rng(0).random({shape[1:]})
plan, sent = batchsolve.Plan("lstsq", device="cpu", threads=1), []
b = np.ones({shape[:2]})
many = np.ascontiguousarray(np.broadcast_to(a, {shape}))
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
def interrupt():
    sent.append(time.monotonic())
    os.kill(os.getpid(), signal.SIGINT)
threading.Timer(0.3, interrupt).start()
try:
    plan(many, b)
except KeyboardInterrupt:
    print(json.dumps([time.monotonic() - sent[0], plan(np.eye(2), [1.0, 2]).x.tolist()]))"""
    seconds, x = python(code)
    assert (seconds < 1, x) == (True, [1, 2])

"""A real Slurm with two nodes of four stand-in GPUs, in a network namespace of its own."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from program import environment

NEEDED = ["munged", "slurmctld", "slurmd", "sbatch", "unshare", "nsenter", "ip"]
NODES = {"n1": 26818, "n2": 26819}
ENDED = {"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT"}
CONFIGURATION = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=26817
SlurmUser=root
AuthInfo=socket={home}/munge/socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool/%n
TmpFS={home}/tmp/%n
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
KillWait=5
GresTypes=gpu
{nodes}
PartitionName=p Nodes=n1,n2 Default=YES MaxTime=INFINITE State=UP
"""


class UnavailableError(Exception):
    pass


def wait_until(condition, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s")
        time.sleep(pause)
    return outcome


class Cluster:
    def __init__(self, home, stack):
        self.home, self.stack, self.inside = home, stack, []
        self.environment = environment(2) | {
            "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin",
            "SLURM_CONF": str(home / "slurm.conf"),
            "OMPI_MCA_btl": "self,tcp",
            "OMPI_MCA_btl_tcp_if_include": "lo",
        }

    def command(self, *words, env=None, check=True):
        return subprocess.run(
            [*self.inside, *map(str, words)],
            env=self.environment | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            check=check,
        )

    def spawn(self, *words):
        log = self.stack.enter_context(open(self.home / "daemons.log", "a"))  # noqa: SIM115
        process = subprocess.Popen(
            [*self.inside, *map(str, words)], env=self.environment, stdout=log, stderr=log
        )
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process

    def write_configuration(self):
        for name in [
            "munge",
            "state",
            "dev",
            *(f"{kind}/{node}" for kind in ["spool", "tmp"] for node in NODES),
        ]:
            (self.home / name).mkdir(parents=True)
        (self.home / "munge/key").write_bytes(os.urandom(1024))
        (self.home / "munge/key").chmod(0o400)
        # Slurm hands out only character devices.
        for index, device in enumerate(["null", "zero", "full", "urandom"]):
            (self.home / f"dev/gpu{index}").symlink_to(f"/dev/{device}")
        nodes = "\n".join(
            f"NodeName={node} NodeAddr=127.0.0.1 Port={port} CPUs=16 RealMemory=64000 Gres=gpu:4"
            for node, port in NODES.items()
        )
        (self.home / "slurm.conf").write_text(CONFIGURATION.format(home=self.home, nodes=nodes))
        (self.home / "gres.conf").write_text(
            f"NodeName=n[1-2] Name=gpu File={self.home}/dev/gpu[0-3]\n"
        )
        (self.home / "hosts").write_text(f"127.0.0.1 localhost n1 n2 {socket.gethostname()}\n")

    def start(self):
        missing = [name for name in NEEDED if not shutil.which(name, path=self.environment["PATH"])]
        if missing or os.geteuid() != 0:
            raise UnavailableError(f"it lacks {', '.join(missing)}" if missing else "it needs root")
        if (refusal := self.command("unshare", "-n", "-u", "-m", "true", check=False)).returncode:
            raise UnavailableError(refusal.stderr.strip())
        self.write_configuration()
        holder = self.spawn("unshare", "-n", "sleep", "infinity")
        namespace = f"/proc/{holder.pid}/ns/net"
        wait_until(lambda: os.readlink(namespace) != os.readlink("/proc/self/ns/net"))
        self.inside = ["nsenter", f"--net={namespace}"]
        self.command("ip", "link", "set", "lo", "up")
        self.command("ip", "address", "add", "127.0.0.2/8", "dev", "lo")  # or getaddrinfo fails
        # Open MPI 5's daemons pass over `lo`. This bridge has no ports, so it leads nowhere.
        bridge = "ip link add inner up type bridge && ip address add 192.0.2.1/24 dev inner"
        self.command("sh", "-c", bridge, check=False)
        munge = self.home / "munge"
        files = [f"--{kind}-file={munge}/{kind}" for kind in ["key", "pid", "seed"]]
        self.spawn("munged", "--foreground", "--force", f"--socket={munge}/socket", *files)
        wait_until((munge / "socket").exists)
        self.spawn("slurmctld", "-D")
        as_node = 'hostname "$1" && mount --bind "$2" /etc/hosts && exec slurmd -D -N "$1"'
        for node in NODES:
            self.spawn("unshare", "-u", "-m", "sh", "-c", as_node, "sh", node, self.home / "hosts")
        wait_until(lambda: self.command("sinfo", "-ho", "%D %t", check=False).stdout == "2 idle\n")
        self.stack.callback(self.cancel_all)

    def cancel_all(self):
        self.command("scancel", "--full", "--signal=KILL", "--partition=p", check=False)
        self.command("scancel", "--partition=p")
        wait_until(lambda: not self.command("squeue", "-h").stdout)

    def submit(self, *words, env=None):
        return self.command("sbatch", "--parsable", *words, env=env).stdout.strip()

    def facts(self, job, name):
        """One for each task of an array."""
        return re.findall(rf"\b{name}=(\S+)", self.command("scontrol", "show", "job", job).stdout)

    def finish(self, job):
        """The exit codes, and all that the job printed."""
        wait_until(lambda: set(self.facts(job, "JobState")) <= ENDED, 180)
        codes = [int(code.split(":")[0]) for code in self.facts(job, "(?<!Derived)ExitCode")]
        return codes, "".join(log.read_text() for log in Path().glob(f"slurm-{job}[._]*"))


@contextlib.contextmanager
def private_cluster():
    # A short name, for the sockets in it.
    with tempfile.TemporaryDirectory(dir="/tmp") as home, contextlib.ExitStack() as stack:
        cluster = Cluster(Path(home), stack)
        cluster.start()
        yield cluster

"""A command through spark-submit, with what Spark's event log and the kernel say of it."""

import json
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median

from benchmarks.common import ROOT, SCRIPTS

_EMPTY_JOB = """from pyspark.sql import SparkSession
SparkSession.builder.getOrCreate().range(2, numPartitions=2).mapInArrow(lambda batches: batches, "id long").collect()"""


@dataclass(frozen=True)
class Submitted:
    seconds: float
    peak_gb: float  # of the JVM and all Python processes together
    work_gb: float  # the most that Spark's local folders and the output held at once
    shuffle_bytes: int
    tasks: list[list[float]]  # seconds, by stage

    @property
    def skew(self) -> float:
        """The slowest task against the median, in the worst of the stages that have a task of over 2 seconds."""
        return max((max(stage) / median(stage) for stage in self.tasks if max(stage) > 2), default=1)


def submit(job: str | Path, *arguments: object, cores: int = 2, gigabytes: int | None = None) -> Submitted:
    """`job` is a command's name or a script. It is pinned to `cores`, and held to `gigabytes` if that can be done."""
    with tempfile.TemporaryDirectory() as folder, _limited(gigabytes) as enter:
        settings = {"eventLog.enabled": "true", "eventLog.dir": folder, "eventLog.compress": "false"}
        settings |= {"eventLog.rolling.enabled": "false", "local.dir": f"{folder}/local", "ui.enabled": "false"}
        command = [SCRIPTS / "spark-submit", "--master", f"local[{cores}]", "--driver-memory", "2g"]
        command += [f"--conf=spark.{name}={value}" for name, value in settings.items()]
        command += [job if isinstance(job, Path) else ROOT / f"jobs/{job}.py", *map(str, arguments)]
        watched = [folder, *([arguments[arguments.index("--out") + 1]] if "--out" in arguments else [])]

        def prepare() -> None:
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
            enter()

        environment, peak, disk = os.environ | {"PATH": f"{SCRIPTS}:{os.environ['PATH']}"}, 0, 0
        with tempfile.TemporaryFile("w+") as log:
            start = time.perf_counter()
            run = subprocess.Popen(command, env=environment, stdout=log, stderr=log, preexec_fn=prepare)
            while run.poll() is None:
                peak, disk = max(peak, _resident(run.pid)), max(disk, sum(map(_stored, watched)))
                with suppress(subprocess.TimeoutExpired):
                    run.wait(1)
            seconds = time.perf_counter() - start
            if run.returncode:
                log.seek(0)
                raise SystemExit(log.read())
        stages, shuffled = defaultdict(list), 0
        for event in (json.loads(line) for file in Path(folder).glob("local-*") for line in file.open()):
            if event["Event"] == "SparkListenerTaskEnd":
                stages[event["Stage ID"]].append(event["Task Metrics"]["Executor Run Time"] / 1000 + 0.001)
                shuffled += event["Task Metrics"]["Shuffle Write Metrics"]["Shuffle Bytes Written"]
        return Submitted(seconds, peak / 1e9, disk / 1e9, shuffled, list(stages.values()))


@cache
def start_up(cores: int = 2) -> float:
    """Seconds for a job that starts Python workers and does nothing."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "empty.py").write_text(_EMPTY_JOB)
        return min(submit(Path(folder, "empty.py"), cores=cores).seconds for _ in range(2))


@contextmanager
def _limited(gigabytes: int | None) -> Iterator:
    """Gives what a process calls to enter a control group with that much memory, page cache included."""
    if not gigabytes:
        yield lambda: None
        return
    old = Path("/sys/fs/cgroup/memory")
    group = (old if old.exists() else old.parent) / f"graphner-{os.getpid()}"
    try:
        group.mkdir()
        (group / ("memory.limit_in_bytes" if old.exists() else "memory.max")).write_text(str(gigabytes * 10**9))
    except OSError as error:
        print(f"Memory is measured but not limited: {error}")
        yield lambda: None
        return
    try:
        yield lambda: (group / "cgroup.procs").write_text(str(os.getpid()))
    finally:
        time.sleep(1)  # for the last Python workers to end
        group.rmdir()


def _resident(pid: int) -> int:
    try:
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:
        return 0
    return own + sum(_resident(int(child)) for child in children)


def _stored(folder: object) -> int:
    size = 0
    for parent, _, names in os.walk(str(folder)):
        for name in names:
            with suppress(OSError):
                size += os.stat(f"{parent}/{name}").st_size
    return size

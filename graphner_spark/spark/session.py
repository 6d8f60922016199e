"""Starting Spark, quietly, and turning what goes wrong on an executor back into a message."""

import errno
import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from graphner_spark.errors import InputError
from graphner_spark.progress import Progress

_DEFAULTS = {
    "spark.app.name": "graphner",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.execution.arrow.maxBytesPerBatch": "16m",
}
_LOCAL_DEFAULTS = {
    "spark.driver.memory": "3g",
    # On a few cores the optimising compiler competes with the work, so it gets only the hottest code.
    "spark.driver.extraJavaOptions": "-XX:+IgnoreUnrecognizedVMOptions -XX:+UseParallelGC "
    "-XX:Tier4InvocationThreshold=200000 -XX:Tier4MinInvocationThreshold=20000 "
    "-XX:Tier4CompileThreshold=500000 -XX:Tier4BackEdgeThreshold=2000000",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
}
_INPUT_ERROR = re.compile(rf"^{re.escape(InputError.__module__)}\.InputError: (.*)", re.MULTILINE)
_NEED_JAVA = (
    "Spark needs Java 17 or newer. Install it with `sudo apt-get install default-jre-headless`, "
    "`brew install openjdk@17` or `conda install -c conda-forge openjdk=17`, or point JAVA_HOME at it"
)


@contextmanager
def spark_session(
    master: str | None, options: Mapping[str, object], progress: Progress, *, verbose: bool = False
) -> Iterator[SparkSession]:
    """The session in use, else a new one. Whatever was given to spark-submit wins over `master` and `options`."""
    with ExitStack() as stack:
        spark = SparkSession.getActiveSession()
        if spark is None:
            with progress.stage("start Spark"):
                spark = _start(master, options, verbose)
            stack.callback(spark.stop)
        stack.enter_context(_reporting(spark.sparkContext, progress))
        try:
            yield spark
        except Exception as error:
            if message := _INPUT_ERROR.search(str(error)):
                raise InputError(message[1]) from None
            if re.search("No space left on device|Disk quota exceeded", str(error)):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
            raise


def _start(master: str | None, options: Mapping[str, object], verbose: bool) -> SparkSession:
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    if submitted:
        SparkContext._ensure_initialized()  # only then does SparkConf see what was submitted
    conf = SparkConf()
    wanted = {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in options.items()}
    master = conf.get("spark.master") or master or wanted.get("spark.master") or "local[*]"
    local = master.startswith("local")
    for name, value in (
        _DEFAULTS | (_LOCAL_DEFAULTS if local and not submitted else {}) | wanted | {"spark.master": master}
    ).items():
        conf.setIfMissing(name, value)
    if not verbose:
        conf.setIfMissing("spark.log.level", "OFF")  # a failure still reaches the driver, as an exception
    if local:
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    if not submitted and not os.environ.get("JAVA_HOME") and not shutil.which("java"):
        raise InputError(_NEED_JAVA)
    with _stderr_aside(verbose or submitted) as log:
        try:
            spark = SparkSession.builder.config(conf=conf).getOrCreate()
        except Exception as error:
            said = f"{log.read_text(errors='replace') if log else ''}\n{error}"
            if re.search("UnsupportedClassVersionError|bin/java: No such file|Unable to locate a Java", said):
                raise InputError(_NEED_JAVA) from error
            cause = re.search(r"^.*(Exception|Error)\b.*", said, re.MULTILINE)
            raise InputError(
                f"Spark did not start: {cause[0].lstrip(': ') if cause else error}; see --verbose"
            ) from error
    if not conf.contains("spark.sql.shuffle.partitions") and local:
        spark.conf.set("spark.sql.shuffle.partitions", str(4 * spark.sparkContext.defaultParallelism))
    return spark


@contextmanager
def _stderr_aside(keep: bool) -> Iterator[Path | None]:
    """A JVM started in this block writes its banners to a scratch file and not to the terminal."""
    if keep:
        yield None
        return
    with tempfile.NamedTemporaryFile(prefix="graphner-", suffix=".log") as log:
        terminal = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            yield Path(log.name)
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)


@contextmanager
def _reporting(context: SparkContext, progress: Progress) -> Iterator[None]:
    done = threading.Event()

    def poll() -> None:
        tracker = context.statusTracker()
        while not done.wait(1.0):
            if stages := [info for info in map(tracker.getStageInfo, tracker.getActiveStageIds()) if info]:
                progress.report(sum(info.numCompletedTasks for info in stages), sum(info.numTasks for info in stages))

    thread = threading.Thread(target=poll, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()

"""The packed environment on a standalone master and two workers, against local mode."""

import gzip
import json
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from xml.sax.saxutils import escape

import pyarrow.parquet as pq
import pyspark
import pytest

from graphner_spark.cli import main

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parent.parent
OLDEST = "4.0.*"
# Several blocks and LSH, as at full size; and a graph with a say, whatever training chose.
SETTINGS = 'graph = { search = "lsh", block_vertices = 2000 }\npropagation = { alpha = 0.02 }\n'
on_both = pytest.mark.parametrize("cluster", ["newest", "oldest"], indirect=True)
on_newest = pytest.mark.parametrize("cluster", ["newest"], indirect=True)


@contextmanager
def running(command, log, environment):
    """In a process group of its own, which ends with the block."""
    with log.open("w") as stream:
        options = {"stdout": stream, "stderr": stream, "env": environment, "cwd": log.parent}
        process = subprocess.Popen(list(map(str, command)), start_new_session=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_for(condition, process, log):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-5000:]
        time.sleep(0.02)
    return found


def mentions(out):
    assert json.loads((out / "run.json").read_text())["state"] == "complete"
    table = pq.read_table(out / "mentions").sort_by([(name, "ascending") for name in ("doc_id", "start", "type")])
    return table.drop_columns("score").to_pylist(), table["score"].to_pylist()


def assert_same(out, expected):
    found, scores = mentions(out)
    assert found == expected[0]
    assert scores == pytest.approx(expected[1], abs=1e-4)


class Cluster:
    def __init__(self, stack, folder, spark_home, packed):
        self.folder, self.packed, self.log = folder, packed, folder / "driver.log"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "bare"], check=True)
        self.environment = {
            "PATH": f"{folder}/bare/bin:{Path(shutil.which('java') or '/bin/java').parent}:{os.defpath}",
            "JAVA_HOME": os.environ.get("JAVA_HOME", ""),
            "HOME": os.devnull,
            "SPARK_HOME": str(spark_home),
            "SPARK_SCALA_VERSION": "2.13",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # five JVMs on a small machine
            "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
        }
        bare = subprocess.run([folder / "bare/bin/python", "-Ic", "import graphner_spark"], capture_output=True)
        assert b"ModuleNotFoundError" in bare.stderr
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url, self.workers = f"spark://127.0.0.1:{port}", {}

        def start(name, kind, *arguments):
            (home := folder / name).mkdir()
            command = [spark_home / "bin/spark-class", f"org.apache.spark.deploy.{kind}", "--host", "127.0.0.1"]
            environment = self.environment | {"SPARK_LOCAL_DIRS": str(home / "local")}
            return stack.enter_context(running([*command, "--webui-port", 0, *arguments], home / "log", environment))

        master, log = start("master", "master.Master", "--port", port), folder / "master/log"
        wait_for(lambda: "ALIVE" in log.read_text(), master, log)
        for name in ("first", "second"):
            sizes = "--cores", 1, "--memory", "1g", "--work-dir", folder / name / "work"
            self.workers[folder / name] = start(name, "worker.Worker", *sizes, self.url)
        wait_for(lambda: log.read_text().count("Registering worker") >= 2, master, log)

    @contextmanager
    def tagging(self, *arguments, conf=()):
        """The recipe of docs/cluster.md, at a small machine's sizes. The run must succeed."""
        (events := self.folder / "events").mkdir()
        settings = {
            "spark.executor.cores": 1,
            "spark.executor.memory": "1g",
            "spark.driver.memory": "1g",
            "spark.cores.max": 2,
            "spark.scheduler.minRegisteredResourcesRatio": 1,
            "spark.ui.enabled": "false",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": events.as_uri(),
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
        } | dict(conf)
        options = [word for name, value in settings.items() for word in ("--conf", f"{name}={value}")]
        command = [self.packed / "deploy/submit.sh", "standalone", "--master", self.url, *options]
        environment = self.environment | {"SPARK_LOCAL_DIRS": str(self.folder / "local")}
        try:
            with running([*command, self.packed / "jobs/tag.py", *arguments], self.log, environment) as driver:
                yield driver
                assert driver.wait(600) == 0, self.log.read_text()[-5000:]
            lines = next(events.glob("app-*")).read_text().splitlines()
            self.tasks = [event for event in map(json.loads, lines) if event["Event"] == "SparkListenerTaskEnd"]
            self.kernels = [kernels_in(unpacked) for unpacked in self.folder.glob("*/work/*/*/environment")]
        finally:
            for used in (events, *self.folder.glob("*/work/app-*")):  # each executor's environment is large
                shutil.rmtree(used, ignore_errors=True)

    def tag(self, *arguments, conf=()):
        with self.tagging(*arguments, conf=conf):
            pass

    def executor_with_shuffle_output(self):
        for home, worker in self.workers.items():
            if any(name.endswith(".index") for _, _, names in os.walk(home / "local") for name in names):
                children = ["pgrep", "-P", str(worker.pid), "-f", "CoarseGrainedExecutorBackend"]
                if found := subprocess.run(children, capture_output=True).stdout:
                    return int(found)
        return None


def kernels_in(environment):
    return {file.name for file in (environment / "site/graphner_spark").rglob("*.nbc")}


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed") / "graphner"
    subprocess.run([ROOT / "deploy/pack.sh", "--python", sys.executable, "--pyspark", OLDEST, folder], check=True)
    yield folder
    shutil.rmtree(folder.parent)


@pytest.fixture(scope="module")
def cluster(request, packed, tmp_path_factory):
    folder, spark_home = tmp_path_factory.mktemp("cluster"), Path(pyspark.__file__).parent
    if request.param == "oldest":
        install = ["install", "-q", "--no-compile", "--no-deps", "--target", folder / "spark", f"pyspark=={OLDEST}"]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
        spark_home = folder / "spark/pyspark"
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield Cluster(stack, folder, spark_home, packed)


@pytest.fixture(scope="module")
def shared(tmp_path_factory, example, model_folder):
    """What every machine can reach: a model, settings and PubMed files, whose last revises some records."""
    folder, chance = tmp_path_factory.mktemp("shared"), random.Random(0)
    shutil.copytree(model_folder, folder / "model")
    (folder / "settings.toml").write_text(SETTINGS + (ROOT / "conf/cluster.toml").read_text())
    texts = [text for documents in example.values() for text in documents["text"].to_pylist()]
    sentences = [escape(sentence).split() for text in texts for sentence in re.split(r"\n|(?<=\.) ", text)]

    def spliced():
        head, tail = chance.sample(sentences, 2)
        return " ".join(head[: len(head) // 2] + tail[len(tail) // 2 :])

    for number in range(1, 7):
        part, ids = ("baseline", range(200 * number, 200 * number + 200))
        if number == 6:
            part, ids = "updatefiles", range(200, 1400, 7)
        records = "".join(
            f'<PubmedArticle><MedlineCitation><PMID Version="1">{pmid}</PMID><Article><ArticleTitle>{spliced()}'
            f"</ArticleTitle><Abstract><AbstractText>{spliced()} {spliced()}</AbstractText></Abstract></Article>"
            "</MedlineCitation></PubmedArticle>\n"
            for pmid in ids
        )
        (folder / part).mkdir(exist_ok=True)
        xml = f'<?xml version="1.0"?>\n<PubmedArticleSet>\n{records}</PubmedArticleSet>\n'
        (folder / part / f"pubmed26n{number:04}.xml.gz").write_bytes(gzip.compress(xml.encode()))
    return folder


def arguments(shared, out, graph="--graph", seen_as=None):
    at = seen_as or shared
    inputs = f"{at}/baseline", f"{at}/updatefiles"
    return [*inputs, "--model", f"{at}/model", "--out", str(out), "--config", f"{shared}/settings.toml", graph]


@pytest.fixture(scope="module")
def local(shared, spark):
    found = {}
    for graph in ("--graph", "--no-graph"):
        with pytest.raises(SystemExit, match="0"):
            main(["tag", *arguments(shared, shared / f"local{graph}", graph)])
        found[graph] = mentions(shared / f"local{graph}")
    assert len(found["--no-graph"][0]) > 1000
    assert found["--graph"][0] != found["--no-graph"][0]
    return found


@on_newest
def test_the_same_mentions_as_local_mode_with_no_compiling(cluster, shared, local, tmp_path):
    for graph, expected in local.items():
        cluster.tag(*arguments(shared, tmp_path / graph, graph))
        assert_same(tmp_path / graph, expected)
        assert len({task["Task Info"]["Executor ID"] for task in cluster.tasks}) == 2
        assert cluster.kernels == [kernels_in(cluster.packed)] * 2


@on_newest
def test_an_executor_dies_in_a_shuffle(cluster, shared, local, tmp_path):
    with cluster.tagging(*arguments(shared, tmp_path / "out")) as driver:
        os.kill(wait_for(cluster.executor_with_shuffle_output, driver, cluster.log), signal.SIGKILL)
    assert_same(tmp_path / "out", local["--graph"])
    assert {task["Task End Reason"]["Reason"] for task in cluster.tasks} & {
        "ExecutorLostFailure",
        "FetchFailed",
        "Resubmitted",
    }


@on_both
def test_input_model_and_output_on_a_viewfs_mount(cluster, shared, local):
    mount, out = "viewfs://graphner/data", f"mounted-{cluster.folder.name}"
    table = {"spark.hadoop.fs.viewfs.mounttable.graphner.link./data": shared.as_uri()}
    cluster.tag(*arguments(shared, f"{mount}/{out}", seen_as=mount), conf=table)
    assert_same(shared / out, local["--graph"])

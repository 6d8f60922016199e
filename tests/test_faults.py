"""Crashes, full disks and rival runs: nothing is lost or doubled, and the next run ends with the right result."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from graphner_spark import folders, lease
from graphner_spark.cli.demo import EXAMPLES
from graphner_spark.errors import InputError
from graphner_spark.output import Output, finished_run, read_run
from graphner_spark.work import Work
from tests.outputs import pubmed, rows, snapshot

TEST = EXAMPLES / "test.pubtator"


class Crash(BaseException):
    pass


def crashing(patch, name, at):
    """Fail from the `at`th call of a function of `folders` on."""
    calls, real = count(1), getattr(folders, name)

    def failing(*arguments):
        if next(calls) >= at:
            raise Crash
        return real(*arguments)

    patch.setattr(folders, name, failing)


def write_result(folder, **parts):
    output = Output(str(folder), {"command": "tag"})
    with output.writing():

        def stage(staged):
            for part, content in parts.items():
                folders.write(f"{staged}/{part}", {"data": content})

        output.commit({}, [output.work().once("all", stage).folder])


@pytest.mark.parametrize("at", range(1, 12))
def test_a_commit_cut_short_never_looks_whole_and_is_finished_by_the_next_run(tmp_path, monkeypatch, at):
    def held():
        return {path.parent.name: path.read_bytes() for path in tmp_path.glob("*/data")}

    old, new = {"a": b"old", "stale": b"old"}, dict.fromkeys("abc", b"new")
    write_result(tmp_path, **old)
    with monkeypatch.context() as patch, pytest.raises(Crash):
        crashing(patch, "move", at)
        write_result(tmp_path, **new)
    was_whole = json.loads((tmp_path / "run.json").read_text())["state"] == "complete"
    assert not was_whole or held() == old
    with Output(str(tmp_path), {"command": "tag"}).writing():
        pass
    assert held() == (old if was_whole else new)
    assert finished_run(str(tmp_path))
    assert not (tmp_path / "_work").exists()


def test_a_crash_between_hadoops_delete_and_rename_loses_nothing(tmp_path):
    write_result(tmp_path, a=b"old")
    (tmp_path / "run.json").rename(tmp_path / "run.json.new")
    with pytest.raises(InputError, match="differs in its command"):
        Output(str(tmp_path), {"command": "graph"})
    write_result(tmp_path, b=b"new")
    assert sorted(os.listdir(tmp_path)) == ["b", "run.json"]


def test_rival_attempts_at_a_stage_each_have_whole_files(tmp_path):
    def stage(folder):
        time.sleep(0.05)
        folders.write(folder, {"data": folder.encode()})

    work = Work(str(tmp_path))
    with ThreadPoolExecutor(4) as pool:
        attempts = list(pool.map(lambda _: work.once("stage", stage), range(4)))
    assert work.once("stage", pytest.fail) in attempts
    assert all(folders.read(f"{folder}/data") == folder.encode() for folder, _ in attempts)


def test_of_runs_that_start_together_no_two_hold_the_lease(tmp_path):
    inside, most = [], []

    def run(_):
        try:
            with lease.lease(str(tmp_path)):
                inside.append(1)
                time.sleep(0.1)
                most.append(len(inside))
                inside.pop()
        except InputError as error:
            assert "another run" in str(error)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(4)))
    assert set(most) == {1}
    assert not os.listdir(tmp_path)


def test_a_lease_from_another_machine_holds_while_it_is_renewed(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "RENEWAL", 0.03)
    monkeypatch.setattr(lease, "EXPIRY", 0.6)
    with lease.lease(str(tmp_path)):
        lease._token(os.listdir(tmp_path)[0]).unlink()  # as if its run were elsewhere
        with pytest.raises(InputError, match="another run"):
            write_result(tmp_path)
    (tmp_path / "_lease-of-a-dead-run").touch()
    write_result(tmp_path, a=b"new")
    assert sorted(os.listdir(tmp_path)) == ["a", "run.json"]


def test_a_run_that_lost_its_lease_touches_nothing(tmp_path):
    output = Output(str(tmp_path), {})
    with pytest.raises(InputError, match="took the folder over"), output.writing():
        next(tmp_path.glob("_lease-*")).unlink()
        folders.write(f"{tmp_path}/_work", {"theirs": b""})
        before = snapshot(tmp_path)
        output.commit({}, [])
    assert snapshot(tmp_path) == before


def test_finished_stages_are_not_done_again(spark, graphner, model_folder, tmp_path, monkeypatch):
    command = ["tag", TEST, "--model", model_folder, "--out"]
    graphner(*command, tmp_path / "whole")
    for broken, done in (
        ("spark.building.propagate", "spark.jobs.base.in_buckets"),
        ("output.Output.commit", "spark.graph.GraphStages.edges"),
    ):
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(f"graphner_spark.{broken}", lambda *_: 1 / 0)
            graphner(*command, tmp_path / "out")
        assert read_run(str(tmp_path / "out"))["state"] == "failed"
        monkeypatch.setattr(f"graphner_spark.{done}", None)
    [tagged] = (path.stat().st_ino for path in tmp_path.glob("out/_work/*/bucket-0-*/mentions/*"))
    graphner(*command, tmp_path / "out")
    assert (tmp_path / "out/mentions/part-00000.parquet").stat().st_ino == tagged
    assert rows(tmp_path / "out/mentions") == rows(tmp_path / "whole/mentions")
    assert sorted(os.listdir(tmp_path / "out")) == ["_ledger", "documents", "graph", "mentions", "run.json"]


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small file system takes root on Linux")
    yield disk
    subprocess.run(["umount", "-l", disk], check=True)


@pytest.mark.parametrize("graph", ["--no-graph", "--graph"])
def test_a_full_disk_leaves_the_last_result_whole(spark, graphner, model_folder, tmp_path, small_disk, graph):
    (tmp_path / "in").mkdir()
    pubmed(tmp_path / "in/pubmed26n0001.xml.gz", (1, "T.", "BRCA1 binds."))
    command, out = ["tag", tmp_path / "in", "--model", model_folder, graph, "--out"], small_disk / "out"
    graphner(*command, out)
    before = rows(out / "mentions")
    pubmed(tmp_path / "in/pubmed26n0002.xml.gz", *((n, "T.", f"KRAS binds {n * 7919}.") for n in range(1, 500)))
    for room in (0, 24 << 10, 64 << 10):  # it runs out at one stage after another
        (small_disk / "ballast").write_bytes(b"")
        (small_disk / "ballast").write_bytes(bytes(max(os.statvfs(out).f_bavail * os.statvfs(out).f_frsize - room, 0)))
        assert "No space left" in graphner(*command, out, "--rebuild", status=1)
        assert finished_run(str(out))
        assert rows(out / "mentions") == before
    (small_disk / "ballast").unlink()
    graphner(*command, out, "--rebuild")
    graphner(*command, tmp_path / "fresh")
    assert rows(out / "mentions") == rows(tmp_path / "fresh/mentions")
    assert not (out / "_work").exists()


@pytest.mark.slow
def test_a_driver_that_is_killed_again_and_again(spark, graphner, model_folder, tmp_path):
    (tmp_path / "in").mkdir()
    command, dice, out = ["tag", tmp_path / "in", "--model", model_folder, "--out"], random.Random(0), tmp_path / "out"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYSPARK_GATEWAY")}
    for number in (1, 2):  # a first run, then an update
        records = [(dice.randrange(3000), "T.", f"KRAS{n % 50} binds cisplatin.") for n in range(2000)]
        pubmed(tmp_path / f"in/pubmed26n000{number}.xml.gz", *records, deleted=range(number, 3000, 100))
        before = rows(out / "mentions") if number > 1 else None
        graphner(*command, tmp_path / "whole")
        for recorded in count():  # each time, a little after one more stage has been recorded
            run = subprocess.Popen(
                [sys.executable, "-m", "graphner_spark", *command, out, "--master", "local[2]"],
                env=environment,
                start_new_session=True,
            )
            while (
                run.poll() is None
                and sum(1 for _, _, names in os.walk(out / "_work") for name in names if name.endswith(".json"))
                <= recorded
            ):
                time.sleep(0.01)
            time.sleep(dice.random() / 20)
            if run.poll() is not None:
                assert run.returncode == 0
                break
            os.killpg(run.pid, signal.SIGKILL)
            run.wait()
            if read_run(str(out))["state"] == "complete":
                assert rows(out / "mentions") in (before, rows(tmp_path / "whole/mentions"))
        assert recorded > 1
        for part in ("mentions", "documents"):
            assert rows(out / part) == rows(tmp_path / "whole" / part)
        assert sorted(os.listdir(out)) == sorted(os.listdir(tmp_path / "whole"))

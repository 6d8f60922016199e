import json
import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, settings

from graphner_spark.cli import main
from graphner_spark.cli.demo import EXAMPLES
from graphner_spark.formats import InputSettings, read_corpus
from graphner_spark.formats.records import Mention, Record, to_batch
from graphner_spark.progress import Progress

settings.register_profile(
    "quick", deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("GRAPHNER_DATA"):
        pytest.skip("GRAPHNER_DATA does not name the corpora")
    return Path(os.environ["GRAPHNER_DATA"])


@pytest.fixture(scope="session")
def spark():
    from graphner_spark.spark.session import spark_session

    with spark_session("local[2]", {"spark.sql.shuffle.partitions": 2}, Progress()) as session:
        yield session


@pytest.fixture
def graphner(capsys):
    """Runs a command in this process, expecting an exit status. Gives its output, or on failure its message."""

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return err if status else json.loads(out) if "--json" in arguments else out

    return run


@pytest.fixture(scope="session")
def example():
    return {name: read_corpus([EXAMPLES / f"{name}.pubtator"], InputSettings()).documents for name in ("train", "test")}


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "example"
    with pytest.raises(SystemExit, match="0"):
        main(["train", str(EXAMPLES / "train.pubtator"), "--model", str(folder)])
    return folder


@pytest.fixture(scope="session")
def annotated():
    """Makes documents from texts in which [brackets] mark a Gene and {braces} a Chemical."""

    def make(texts):
        records = []
        for number, marked in enumerate(texts):
            text, mentions, start = "", [], 0
            for character in marked:
                if character in "[{":
                    start = len(text)
                elif character in "]}":
                    mentions.append(Mention(start, len(text), "Gene" if character == "]" else "Chemical"))
                else:
                    text += character
            records.append(Record(str(number), text, mentions=mentions, source="made", position=number))
        return pa.Table.from_batches([to_batch(records)])

    return make


@pytest.fixture(scope="session")
def invented():
    """Makes marked-up sentences whose names are random, so that only context and outside knowledge tell their kind."""

    def names(seed, count):
        letters = np.random.default_rng(seed).choice(list("bcdfghklmnprtvz"), (count, 6))
        return ["".join(row) for row in letters]

    def sentences(seed, count, genes, others, telling=1.0):
        random = np.random.default_rng(seed)
        made = []
        for _ in range(count):
            is_gene = random.random() < 0.5
            name = f"[{random.choice(genes)}]" if is_gene else random.choice(others)
            frames = (
                ["We cloned the {} gene.", "Cells express {} strongly."]
                if is_gene
                else ["We visited the {} clinic.", "People in {} were asked."]
            )
            made.append(
                str(random.choice(frames if random.random() < telling else ["Then we saw {} again."])).format(name)
            )
        return made

    sentences.names = names
    return sentences

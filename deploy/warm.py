"""Compiles the kernels that `tag` uses, by tagging the example with a model of it and with each model that is named."""

import sys
import tempfile
from pathlib import Path

from graphner_spark.cli import app
from graphner_spark.cli.demo import EXAMPLES
from graphner_spark.progress import Progress
from graphner_spark.spark.session import spark_session

# Kernels are compiled for the types that they are given, which only the real command gets right.
LARGE_GRAPH = 'graph = { search = "lsh", block_vertices = 500 }\npropagation = { alpha = 0.02 }\n'
SMALL_GRAPH = "propagation = { alpha = 0.02 }\n"


def graphner(*arguments: object) -> None:
    app([str(argument) for argument in arguments], standalone_mode=False)


def warm(folder: Path, models: list[str]) -> None:
    train, test = EXAMPLES / "train.pubtator", EXAMPLES / "test.pubtator"
    (names := folder / "names.txt").write_text("ABL1\nimatinib\nJanus kinase 2\n")
    graphner("train", train, "--model", folder / "model", "--unlabelled", train, "--lexicon", names)
    for number, settings in enumerate((LARGE_GRAPH, SMALL_GRAPH)):
        (config := folder / "settings.toml").write_text(settings)
        graphner("tag", test, "--model", folder / "model", "--out", folder / f"graph-{number}", "--config", config)
    graphner("tag", test, "--model", folder / "model", "--out", folder / "plain", "--no-graph")
    for number, model in enumerate(models):
        graphner("tag", test, "--model", model, "--out", folder / f"given-{number}")


if __name__ == "__main__":
    # One worker, as two that compile at once can lose each other's entries in the cache.
    with tempfile.TemporaryDirectory() as scratch, spark_session("local[1]", {}, Progress()):
        warm(Path(scratch), sys.argv[1:])

"""Whole commands, start-up included, on two cores: python -m benchmarks.commands"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import ROOT, data, graphner, process, run_of, show
from graphner_spark.cli.demo import EXAMPLES


def rows(scratch: Path) -> Iterator[list[str]]:
    model, out = scratch / "model", scratch / "out"
    graphner("train", data("bc2gm/train"), "--model", model)
    command = ["graphner", "tag", "--master", "local[2]"]
    submit = ["spark-submit", "--master", "local[2]", ROOT / "jobs/tag.py"]
    process(*command, data("bc2gm/test"), "--model", model, "--out", out)  # compiles
    empty = "from pyspark.sql import SparkSession as S; s = S.builder.master('local[2]').getOrCreate(); "
    empty += "s.range(2, numPartitions=2).mapInArrow(lambda batches: batches, 'id long').collect()"
    floor, _ = process("python", "-c", empty)
    yield ["An empty Spark job with Python workers", "", "", "", f"{floor:.1f}", "1.0"]
    for name, path, program in (
        ("10 abstracts", EXAMPLES / "test.pubtator", command),
        ("BC2GM test set", data("bc2gm/test"), command),
        ("Both PubMed files", data("pubmed"), command),
        ("Both PubMed files", data("pubmed"), submit),
    ):
        for graph in ("--no-graph", "--graph"):
            seconds, _ = process(*program, path, "--model", model, "--out", out, "--rebuild", graph)
            tokens = run_of(out)["counts"]["tokens"]
            yield [name, f"{tokens:,}", f"`{program[0]}`", f"`{graph}`", f"{seconds:.1f}", f"{seconds / floor:.1f}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        headings = ["Input", "Tokens", "Through", "Option", "Seconds", "Times the empty job"]
        show("`tag` with a BC2GM model", headings, rows(Path(folder)))

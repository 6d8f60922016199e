"""Every entry, on one document and on large inputs of many kinds: python -m benchmarks.entries [TABLE...]"""

import gzip
import json
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import graphner_spark
from benchmarks.common import data, graphner, process, run_of, show, timed
from benchmarks.generated import real
from benchmarks.submitted import start_up, submit
from graphner_spark import formats, tables
from graphner_spark.cli.demo import EXAMPLES
from graphner_spark.formats import InputSettings, read_corpus
from graphner_spark.formats.records import documents_of
from graphner_spark.progress import Progress
from graphner_spark.spark.session import spark_session

_WIDE = str.maketrans("aeoikmnAB-", "αéöικμ中𝛼Β–")
_SAMPLE_BYTES = 100 << 20


def _jsonl(path: Path, batches: Iterator[list[str]]) -> Path:
    with path.open("w") as file:
        for number, texts in enumerate(batches):
            file.writelines(
                json.dumps({"id": f"{number}-{i}", "text": text}, ensure_ascii=False) + "\n"
                for i, text in enumerate(texts)
            )
    return path


def _abstracts(scratch: Path) -> Path:
    """All the real text, cut into abstracts' lengths where it is longer."""
    if not (path := scratch / "abstracts.parquet").exists():
        texts = [text[at : at + 3000] for text in real().to_pylist() for at in range(0, len(text), 3000)]
        pq.write_table(pa.table({"id": range(len(texts)), "text": texts}), path, row_group_size=10_000)
    return path


def _inputs(scratch: Path) -> Iterator[tuple[str, Path, Path]]:
    """What each is, its path, and the model."""
    gene, abstracts = scratch / "gene", _abstracts(scratch)
    texts = pq.read_table(abstracts)["text"].to_pylist()
    graphner("train", data("bc2gm/train"), "--model", gene, "--no-graph")
    yield "Abstracts in Parquet", abstracts, gene

    (scratch / "jats").mkdir()
    for number in range(4000):
        xml = sorted(data("formats/jats").iterdir())[number % 4].read_bytes()
        (scratch / f"jats/{number}.nxml").write_bytes(re.sub(rb'"pmc">\d+', b'"pmc">%d' % number, xml))
    yield "Full-text JATS, copies of 4 articles", scratch / "jats", gene

    patents = read_corpus([str(data("patents/cemp"))], InputSettings()).documents["text"].to_pylist()
    yield (
        "Patents, repeated",
        _jsonl(scratch / "patents.jsonl", iter([patents] * (150_000_000 // sum(map(len, patents))))),
        gene,
    )
    yield "Heavy Unicode", _jsonl(scratch / "wide.jsonl", iter([[text.translate(_WIDE) for text in texts]])), gene

    (scratch / "tiny").mkdir()
    for number, text in zip(range(100_000), cycle(texts)):
        (scratch / f"tiny/{number}.txt").write_text(text[:200])
    yield "100,000 files of 200 characters", scratch / "tiny", gene

    yield "One JSON Lines file of 2 GB, repeated", _jsonl(scratch / "huge.jsonl", iter([texts] * 8)), gene

    names = ("hgnc", "chebi", "mesh-chemicals")
    lexicons = [f"--lexicon={data(f'lexicons/{name}.tsv.gz')}" for name in names]
    (scratch / "more.txt").write_text("\n".join(text[:25].replace("\n", " ") for text in texts[:60_000]))
    graphner(
        "train",
        data("bc2gm/train"),
        "--model",
        scratch / "lexicon",
        "--no-graph",
        *lexicons,
        "--lexicon",
        scratch / "more.txt",
    )
    listed = json.loads((scratch / "lexicon/model.json").read_text())["training"]["counts"]["lexicons: names"]
    yield f"Abstracts, with a lexicon of {listed / 1e6:.1f} M names", abstracts, scratch / "lexicon"

    with (scratch / "twelve.jsonl").open("w") as file:  # BioRED's six types, each cut in two by length
        for row in documents_of(
            read_corpus([str(data("biored/Train.PubTator"))], InputSettings()).documents.to_batches()
        ):
            mentions = [
                {"start": m.start, "end": m.end, "type": f"{m.type}{(m.end - m.start) % 2}"} for m in row.mentions
            ]
            print(json.dumps({"id": row.id, "text": row.text, "mentions": mentions}), file=file)
    graphner("train", scratch / "twelve.jsonl", "--model", scratch / "twelve", "--no-graph")
    yield "Abstracts, with a model of 12 types", abstracts, scratch / "twelve"


def _cpu(work: Callable[[], object]) -> tuple[float, object]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def _parts(path: Path, model: Path, scratch: Path) -> list[float]:
    """Processor nanoseconds a token for the file's bytes, reading, kernels and writing, on up to 100 MB of text."""

    def read() -> pa.Table:
        batches, size = [], 0
        for batch in formats.read(formats.discover([str(path)], InputSettings()).sources, InputSettings()):
            batches.append(batch)
            if (size := size + batch["text"].nbytes) > _SAMPLE_BYTES and path.is_file():
                break
        return pa.Table.from_batches(batches)

    def raw() -> None:
        for file in [path] if path.is_file() else path.iterdir():
            with file.open("rb") as stream:
                while stream.read(1 << 20):
                    pass

    tagger = graphner_spark.load(model)
    tagger.tag(["Compiled and indexed."])
    reading, records = _cpu(read)
    kernels, (mentions, _, sizes) = _cpu(lambda: tagger.mentions(records))
    parts = mentions, records.drop_columns(["text", "passages"])
    writing, _ = _cpu(lambda: [tables.write(rows, f"{scratch}/written.parquet") for rows in parts])
    return [_cpu(raw)[0], *(1e9 * seconds / sizes.sum() for seconds in (reading, kernels, writing))]


def large(scratch: Path) -> None:
    def rows() -> Iterator[list[str]]:
        first = None
        for name, path, model in _inputs(scratch):
            raw, *parts = _parts(path, model, scratch)
            seconds = submit("tag", path, "--model", model, "--out", scratch / "out", "--rebuild").seconds
            tokens = run_of(scratch / "out")["counts"]["tokens"]
            whole = 2e9 * (seconds - start_up()) / tokens
            first = first or whole
            costs = (f"{cost:.0f}" for cost in (1e9 * raw / tokens, *parts, whole - sum(parts), whole))
            yield [name, f"{tokens / 1e6:.0f} M", f"{seconds:.0f}", *costs, f"{whole / first:.1f}"]

    block = np.ones(1 << 28, np.uint8)
    copy, _ = timed(np.copyto, np.ones_like(block), block)
    packed = data("pubmed/pubmed21n1298.xml.gz").read_bytes()
    gunzip, xml = timed(gzip.decompress, packed)
    print(
        f"\nFloors: an empty job {start_up():.1f} s; memory {len(block) / copy / 1e9:.0f} GB/s; "
        f"gunzip {len(xml) / gunzip / 1e6:.0f} MB/s"
    )
    headings = [
        "Input",
        "Tokens",
        "Seconds",
        "The file's bytes",
        "Reading",
        "Kernels",
        "Writing",
        "Spark",
        "All",
        "Ratio",
    ]
    show("`tag --no-graph` through spark-submit; all but the seconds are core-nanoseconds a token", headings, rows())


def small(scratch: Path) -> None:
    train, one, out = EXAMPLES / "train.pubtator", scratch / "one.pubtator", scratch / "one"
    one.write_text((EXAMPLES / "test.pubtator").read_text().split("\n\n")[0])
    text, model = one.read_text().split("\n")[1].split("|")[2], ["--model", scratch / "small"]
    (scratch / "vectors.txt").write_text("a 1 0\nb 0 1\n")
    commands = {
        "--help": [],
        "tag --text": [text],
        "train": [train, *model],
        "tag": [one, "--out", out, "--rebuild"],
        "tag --graph": [one, *model, "--out", out, "--rebuild"],
        "evaluate": [one, out],
        "report": [out, "--gold", one],
        "convert": [one, "--to", "brat", "--out", scratch / "converted"],
        "graph": [one, *model, "--out", scratch / "graph"],
        "embed": [train, "--out", scratch / "embedded"],
        "distil": [
            train,
            "--unlabelled",
            one,
            "--vectors",
            scratch / "vectors.txt",
            "--model",
            scratch / "student",
            "--no-graph",
        ],
        "tune --trials 2": [data("biored/Dev.PubTator"), "--types", "ChemicalEntity", "--out", scratch / "tuned"],
    }

    def rows() -> Iterator[list[str]]:
        for name, arguments in commands.items():
            seconds = process("graphner", *name.split(), *arguments)[0]
            seconds = min(seconds, process("graphner", *name.split(), *arguments)[0]) if seconds < 5 else seconds
            yield [f"`graphner {name}`", f"{seconds:.2f}"]
        yield ["`spark-submit jobs/tag.py`", f"{submit('tag', one, '--out', out, '--rebuild').seconds:.2f}"]
        yield ["An empty Spark job", f"{start_up():.2f}"]
        script = f"import graphner_spark; graphner_spark.load('gene').tag([{text!r}])"
        yield ["Python: import, `load` and `tag`", f"{process('python', '-c', script)[0]:.2f}"]

    show("One abstract to tag, or thirty to learn from (a hundred to tune on)", ["Entry", "Seconds"], rows())


def ml(scratch: Path) -> None:
    """Parquet to Parquet, in one warm session."""
    from graphner_spark.ml import GraphNER, GraphNERModel

    path, trained = _abstracts(scratch), scratch / "trained"
    train = read_corpus([str(data("bc2gm/train"))], InputSettings()).documents.select(["text", "mentions"])

    with spark_session(
        "local[2]", {"spark.sql.files.maxPartitionBytes": path.stat().st_size // 2 + 1}, Progress()
    ) as spark:

        def transform(model: object) -> None:
            tagged = GraphNERModel.pretrained(model).transform(spark.read.parquet(str(path)))
            tagged.drop("text").write.parquet(str(scratch / "transformed"), mode="overwrite")

        def command(model: object) -> None:
            graphner("tag", path, "--model", model, "--out", scratch / "out", "--rebuild")

        def row(name: str, *ways: Callable[[], object], runs: int = 2) -> list[str]:
            ours, theirs = (min(timed(way)[0] for _ in range(runs)) for way in ways)
            return [name, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.2f}"]

        estimator, frame = GraphNER(labelCol="mentions", outputCol="found"), spark.createDataFrame(train)
        rows = [
            row(
                "Training on BC2GM",
                lambda: estimator.fit(frame),
                lambda: graphner("train", data("bc2gm/train"), "--model", trained),
                runs=1,
            ),
            row("The ready gene model", lambda: transform("gene"), lambda: command("gene")),
            row("With the graph", lambda: transform(trained), lambda: command(trained)),
        ]
    show("Spark ML beside the commands", ["", "Spark ML, seconds", "The command", "Relative throughput"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for table in sys.argv[1:] or ["small", "large", "ml"]:
            {run.__name__: run for run in (small, large, ml)}[table](Path(folder))

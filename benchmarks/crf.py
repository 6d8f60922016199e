"""Training and tagging beside sklearn-crfsuite: python -m benchmarks.crf [TABLE...]"""

import sys
import tempfile
from pathlib import Path

import pyarrow as pa

import graphner_spark
from benchmarks import baseline
from benchmarks.accuracy import ONE_FIT
from benchmarks.common import config, data, graphner, process, show, timed
from graphner_spark.evaluation.scores import Gold, distinct
from graphner_spark.formats import InputSettings, read_corpus
from graphner_spark.model.storage import READY_NAMES
from graphner_spark.text import tokenise

ITERATIONS = (50, 100, 200)


def documents(path: str) -> pa.Table:
    return read_corpus([str(data(path))], InputSettings()).documents


def training(scratch: Path) -> None:
    train, test = data("bc2gm/train"), documents("bc2gm/test")
    ids, texts, gold = test["id"].to_pylist(), test["text"].to_pylist(), Gold(test)

    def official(mentions: pa.Table) -> str:
        return f"{100 * gold.official(distinct(mentions)).score().f1:.2f}"

    def ours(name: str, settings: str) -> list[str]:
        seconds, peak = process("graphner", "train", train, "--model", scratch / name, *config(scratch, settings))
        found = graphner_spark.load(scratch / name).tag(texts)
        found = found.set_column(0, "doc_id", test["id"].take(found["doc_id"].cast(pa.int64())))
        return [f"`graphner train`, {name}", f"{seconds:.1f}", f"{peak:.0f}", official(found)]

    graphner("train", train, "--model", scratch / "compiled")
    alone = "[training]\nheld_out = 0\nconsistency = false\n"
    rows = [
        ours("defaults", ""),
        ours("one fit", alone),
        ours("one fit of 20 iterations", f"{alone}[crf]\niterations = 20"),
    ]
    for iterations in ITERATIONS:
        seconds, peer = timed(baseline.train, documents("bc2gm/train"), iterations)
        rows.append(
            [
                f"sklearn-crfsuite, {iterations} iterations",
                f"{seconds:.1f}",
                "",
                official(baseline.tag(peer, ids, texts)),
            ]
        )
    show("Training on BC2GM", ["Trainer", "Seconds", "Peak MB", "Official F, no graph"], rows)


def tagging(scratch: Path) -> None:
    train = data("bc2gm/train")
    graphner("train", train, "--model", scratch / "plain", *config(scratch, ONE_FIT))
    graphner("train", train, "--model", scratch / "defaults")
    graphner("train", data("biored/Train.PubTator"), "--model", scratch / "six types")
    peer = baseline.train(documents("bc2gm/train"), 20)  # more iterations change its weights, and not their number
    abstracts = documents("pubmed/pubmed21n1298.xml.gz")["text"].to_pylist()
    tokens, few = len(tokenise(pa.array(abstracts))), abstracts[::20]
    speed = len(tokenise(pa.array(few))) / sorted(timed(baseline.tag, peer, few, few)[0] for _ in range(3))[1]
    rows = [["sklearn-crfsuite, on every 20th abstract", f"{speed:,.0f}", "1", ""]]
    models = {name: [scratch / name] for name in ("plain", "defaults", "six types")}
    for name, paths in (models | {name: [name] for name in READY_NAMES} | {"all three": READY_NAMES}).items():
        model = graphner_spark.load(*paths)
        seconds = sorted(timed(model.tag, abstracts)[0] for _ in range(7))[3]
        one = timed(lambda model=model: [model.tag([text]) for text in few[:200]])[0] / 200
        rows.append([name, f"{tokens / seconds:,.0f}", f"{tokens / seconds / speed:.0f}", f"{1000 * one:.2f}"])
    headings = ["Model", "Tokens/s", "Times the peer", "ms a call, for one abstract"]
    show(f"Tagging {len(abstracts):,} PubMed records ({tokens:,} tokens) from Python, on one core", headings, rows)


if __name__ == "__main__":
    for table in sys.argv[1:] or ["training", "tagging"]:
        with tempfile.TemporaryDirectory() as folder:
            {"training": training, "tagging": tagging}[table](Path(folder))

"""The ready models' scores and speed: python -m benchmarks.ready"""

from collections.abc import Iterator

import pyarrow as pa

import graphner_spark
from benchmarks import baseline
from benchmarks.accuracy import CORPORA, percent
from benchmarks.common import show, timed
from benchmarks.crf import documents
from graphner_spark.evaluation.scores import Gold
from graphner_spark.formats import InputSettings, read_corpus
from graphner_spark.model.storage import READY, READY_NAMES
from graphner_spark.text import tokenise

TESTS = dict(zip(READY_NAMES, ("BC2GM", "CHEMDNER", "BC5CDR"), strict=True))


def accuracy() -> Iterator[list[str]]:
    for name, corpus in TESTS.items():
        tagger = graphner_spark.load(name)
        test = read_corpus([str(CORPORA[corpus].test)], InputSettings(types=tagger.types)).documents
        report = Gold(test).report(tagger.mentions(test)[0])
        size = sum(path.stat().st_size for path in (READY / name).iterdir())
        main = percent(report.get("official", report["strict"]), "precision", "recall", "f1")
        yield [f"`{name}`", corpus, *main, *percent(report["strict"]), f"{size / 1e6:.1f}"]


def speed() -> Iterator[list[str]]:
    texts = documents("pubmed/pubmed21n1298.xml.gz")["text"].to_pylist()
    peer, few, tokens = baseline.train(documents("bc2gm/train"), 20), texts[::20], len(tokenise(pa.array(texts)))
    floor = len(tokenise(pa.array(few))) / timed(baseline.tag, peer, few, few)[0]
    yield ["sklearn-crfsuite", f"{floor:,.0f}", "1"]
    for names in (*([name] for name in READY_NAMES), READY_NAMES):
        tagger = graphner_spark.load(*names)
        seconds = sorted(timed(tagger.tag, texts)[0] for _ in range(5))[2]
        yield [", ".join(f"`{name}`" for name in names), f"{tokens / seconds:,.0f}", f"{tokens / seconds / floor:.0f}"]


if __name__ == "__main__":
    show(
        "The ready models, with no graph",
        ["Model", "Test set", "Precision", "Recall", "F", "Strict F", "MB"],
        accuracy(),
    )
    show("From Python, on one core", ["Model", "Tokens/s", "Times the peer"], speed())

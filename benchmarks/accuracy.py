"""Test-set accuracy, through the commands: python -m benchmarks.accuracy [TABLE...]"""

import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import graphner_spark
from benchmarks.common import ROOT, config, data, graphner, run_of, scores, show
from graphner_spark.evaluation.scores import Gold
from graphner_spark.formats import InputSettings, read_corpus
from graphner_spark.progress import Progress
from graphner_spark.spark.session import spark_session


class Corpus(NamedTuple):
    train: list[Path]
    test: Path
    lexicons: list[Path]


def _corpus(folder: str, train: Sequence[str], test: str, *lexicons: str) -> Corpus:
    names = [data(f"lexicons/{name}.tsv.gz") for name in lexicons]
    return Corpus([data(folder) / name for name in train], data(folder) / test, names)


GENES, CHEMICALS = ("hgnc", "mesh-chemicals"), ("chebi", "mesh-chemicals")
CORPORA = {
    "BC2GM": _corpus("bc2gm", ["train"], "test", *GENES),
    "AML": _corpus("aml", ["train"], "test", *GENES),
    "CHEMDNER": _corpus(
        "chemdner", ["training.abstracts.txt", "development.abstracts.txt"], "evaluation.abstracts.txt", *CHEMICALS
    ),
    "BC5CDR": _corpus(
        "bc5cdr",
        ["CDR_TrainingSet.PubTator.txt", "CDR_DevelopmentSet.PubTator.txt"],
        "CDR_TestSet.PubTator.txt",
        *CHEMICALS,
    ),
    "BioRED": _corpus("biored", ["Train.PubTator", "Dev.PubTator"], "Test.PubTator", "hgnc", *CHEMICALS),
}
PATENTS = {
    "CEMP": _corpus("patents/cemp", ["train.tsv"], "test.tsv", *CHEMICALS),
    "GPRO": _corpus("patents/gpro", ["train.tsv"], "test.tsv", *GENES),
}
ONE_FIT = "training.held_out = 0\ntraining.consistency = false\n"


@cache
def gold_of(path: Path) -> tuple[pa.Table, Gold]:
    documents = read_corpus([str(path)], InputSettings()).documents
    return documents, Gold(documents)


def no_graph_f(model: Path, corpus: Corpus, **changes: object) -> float:
    """Through Python, which equals `tag --no-graph`. Official where there are alternatives, else strict."""
    documents, gold = gold_of(corpus.test)
    found = replace(graphner_spark.load(model).models[0], **changes).tag(documents["text"])
    return (
        100
        * gold.official(found.set_column(0, "doc_id", documents["id"].take(found["doc_id"].cast(pa.int64()))))
        .score()
        .f1
    )


def calibration_error(gold: Gold, found: pa.Table) -> float:
    """Expected, over ten bins of equal width."""
    score, right = found["score"].to_numpy(), gold.strict(found).right
    return np.abs(np.bincount(np.minimum(score * 10, 9).astype(int), score - right)).sum() / len(score)


def tag(scratch: Path, corpus: Corpus, *options: object) -> dict:
    """The scores of the model in `scratch`."""
    graphner("tag", corpus.test, "--model", scratch / "model", "--out", scratch / "out", "--rebuild", *options)
    error = calibration_error(gold_of(corpus.test)[1], pq.read_table(scratch / "out/mentions"))
    return scores(corpus.test, scratch / "out") | {"calibration": error}


def percent(score: dict, *measures: str) -> list[str]:
    return [f"{100 * score[measure]:.2f}" for measure in measures or ["f1"]]


def chosen(scratch: Path) -> str:
    settings = json.loads((scratch / "model/model.json").read_text())["propagation"]
    return "off" if settings["alpha"] == 1 else "{alpha:g}, {mu:g}, {nu:g}, {rounds}".format(**settings)


def paper(scratch: Path) -> None:
    def row(name: str, corpus: Corpus, *options: object) -> list[str]:
        result = tag(scratch, corpus, *options)
        return [name, *percent(result["main"], "precision", "recall", "f1"), *percent(result["strict"])]

    def rows() -> Iterator[list[str]]:
        as_paper = (ROOT / "conf/paper.toml").read_text()
        for name in ("BC2GM", "AML"):
            corpus = CORPORA[name]
            graphner("train", *corpus.train, "--model", scratch / "model")
            yield row(f"{name}, defaults: CRF", corpus, "--no-graph")
            yield row(f"with the graph ({chosen(scratch)})", corpus)
            if name == "BC2GM":
                yield row("with a graph of no edges", corpus, *config(scratch, "graph.k = 0"))
            graphner("train", *corpus.train, "--model", scratch / "model", *config(scratch, as_paper))
            yield row(f"{name}, conf/paper.toml: CRF", corpus, "--no-graph")
            yield row("all features", corpus)
            mi = 'graph.representation = "mi"\ngraph.mi_threshold ='
            variants = {
                "lexical": 'graph.representation = "lexical"',
                "MI > 0.005": f"{mi} 0.005",
                "MI > 0.01": f"{mi} 0.01",
            }
            for variant, settings in (
                (variants | {"all features, k = 5": "graph.k = 5"}).items() if name == "BC2GM" else ()
            ):
                yield row(variant, corpus, *config(scratch, settings))

    show("GraphNER, with no unlabelled text", ["", "Precision", "Recall", "F", "Strict F"], rows())


def ingredients(scratch: Path) -> None:
    graphner("embed", data("unlabelled"), "--out", scratch / "vectors")
    notes = []

    def rows() -> Iterator[list[str]]:
        for name, corpus in CORPORA.items():
            train, vectors = (
                ["train", *corpus.train, "--model", scratch / "model"],
                ["--unlabelled", scratch / "vectors"],
            )
            steps = []
            for options in (
                config(scratch, f"{ONE_FIT}crf.margin = 0\ncrf.l2 = 1"),
                config(scratch, ONE_FIT),
                [*config(scratch, ONE_FIT), *vectors],
            ):
                graphner(*train, *options)
                steps.append(no_graph_f(scratch / "model", corpus))
            graphner(*train, *vectors, *(f"--lexicon={path}" for path in corpus.lexicons))
            steps.append(no_graph_f(scratch / "model", corpus, consistency=None))
            results = [tag(scratch, corpus, option) for option in ("--no-graph", "--graph")]
            by_type = ", ".join(f"{kind} {percent(score)[0]}" for kind, score in results[1]["by_type"].items())
            notes.append([name, chosen(scratch), *(f"{result['calibration']:.3f}" for result in results), by_type])
            yield [name, *(f"{step:.2f}" for step in steps), *(percent(result["main"])[0] for result in results)]

    show(
        "F as each ingredient is added",
        ["Corpus", "Plain CRF", "Margin", "Vectors", "Lexicons", "Document", "Graph"],
        rows(),
    )
    show(
        "The full models", ["Corpus", "alpha, mu, nu, rounds", "ECE, no graph", "ECE, graph", "Strict F by type"], notes
    )


def growth(scratch: Path) -> None:
    corpus, everything = CORPORA["BC2GM"], read_corpus([str(data("unlabelled"))], InputSettings()).documents
    (scratch / "text").mkdir()
    pq.write_table(everything.select(["id", "text"])[::10], scratch / "text/tenth.parquet")

    def vectors() -> Iterator[list[str]]:
        for size, paths in {"30 M": [data("unlabelled")], "3 M": [scratch / "text"], "0": []}.items():
            graphner("train", *corpus.train, "--model", scratch / "model", *(f"--unlabelled={path}" for path in paths))
            yield [size, f"{no_graph_f(scratch / 'model', corpus):.2f}"]

    def graphs() -> Iterator[list[str]]:
        real = [data("unlabelled"), data("pubmed")]
        for name, paths, bound in (
            ("The test set", [], 0),
            ("The test set", [], 200_000),
            ("And all the real text", real, 200_000),
        ):
            result = tag(scratch, corpus, *paths, *config(scratch, f"graph.max_vertices = {bound}"))
            run = run_of(scratch / "out")
            yield [
                name,
                f"{run['counts']['tokens']:,}",
                f"{bound:,}",
                f"{run['graph']['vertices']:,}",
                *percent(result["main"]),
            ]

    show("Word vectors, with no graph", ["Words", "Official F"], vectors())
    show("The graph, with no vectors", ["Input", "Tokens", "`max_vertices`", "Vertices", "Official F"], graphs())


def significance(scratch: Path) -> None:
    graphner("embed", data("unlabelled"), "--out", scratch / "vectors")

    def rows() -> Iterator[list[str]]:
        for name, full in product(("BC2GM", "AML"), (False, True)):
            corpus = CORPORA[name]
            knowledge = [f"--unlabelled={scratch}/vectors", *(f"--lexicon={path}" for path in corpus.lexicons)]
            graphner("train", *corpus.train, "--model", scratch / "model", *knowledge * full)
            for option in ("--no-graph", "--graph"):
                graphner(
                    "tag", corpus.test, "--model", scratch / "model", "--out", scratch / option, option, "--rebuild"
                )
            report = json.loads(
                graphner("evaluate", corpus.test, scratch / "--graph", "--against", scratch / "--no-graph", "--json")
            )
            tests = map(report["against"][0].get, ("precision", "recall", "f1"))
            yield [
                name,
                "with vectors and lexicons" if full else "defaults",
                *(f"{100 * test['difference']:+.2f}, p = {test['p']:.4f}" for test in tests),
            ]

    show("The graph against its own CRF", ["Corpus", "CRF", "Precision", "Recall", "F"], rows())


if __name__ == "__main__":
    with spark_session(None, {}, Progress()):
        for table in sys.argv[1:] or ["paper", "ingredients", "growth", "significance"]:
            with tempfile.TemporaryDirectory() as folder:
                {run.__name__: run for run in (paper, ingredients, growth, significance)}[table](Path(folder))

"""The ready models' scores: python -m benchmarks.ready"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

import graphner_spark
from benchmarks.accuracy import CORPORA, calibration_error, percent
from benchmarks.common import show
from graphner_spark.crf.examples import examples_of
from graphner_spark.evaluation.scores import Gold
from graphner_spark.formats import InputSettings, read_corpus
from graphner_spark.graph.joining import StoredGraph
from graphner_spark.graph.propagation import propagate
from graphner_spark.graph.search import Search
from graphner_spark.graph.trigrams import matrix_column
from graphner_spark.graph.vectors import Representation
from graphner_spark.hashing import Index
from graphner_spark.model.graphs import labelled_text
from graphner_spark.model.storage import READY_NAMES
from graphner_spark.model.tagger import Model, Tagger
from graphner_spark.text import tokenise

TESTS = dict(zip(READY_NAMES, ("BC2GM", "CHEMDNER", "BC5CDR"), strict=True))


class Unlabelled(Representation):
    """Feature frequencies from the labelled text, but none of its trigrams as a labelled vertex."""

    _index = Index(np.empty(0, np.int64))


def with_graph(model: Model, train: pa.Table, test: pa.Table, *, labelled: bool) -> Model:
    text = labelled_text(examples_of(train, model.types), model.base.lattice.labels)
    vectors = (Representation if labelled else Unlabelled)(text, model.graph)
    parts = [vectors.labelled_vertices(vectors.labelled_ids)] if labelled else []
    vertices = pa.concat_tables([*parts, vectors.unlabelled_vertices(model.occurrences(tokenise(test["text"])))])
    search = Search(vectors, model.graph, from_labelled=False)
    beliefs = propagate(vertices, search.in_one_block(vertices.combine_chunks()), model.propagation).astype(np.float32)
    return replace(
        model, stored=StoredGraph(search, vertices.set_column(2, "belief", matrix_column(beliefs)), model.propagation)
    )


def accuracy() -> Iterator[list[str]]:
    for name, corpus in TESTS.items():
        [model] = graphner_spark.load(name).models
        train, test = (
            read_corpus(list(map(str, paths)), InputSettings(types=model.types)).documents
            for paths in (CORPORA[corpus].train, [CORPORA[corpus].test])
        )
        gold, graphs = Gold(test), (with_graph(model, train, test, labelled=labelled) for labelled in (False, True))
        found, *others = (Tagger((each,)).mentions(test)[0] for each in (model, *graphs))
        yield [
            f"`{name}`",
            corpus,
            *percent(gold.official(found).score().as_dict(), "precision", "recall", "f1"),
            *percent(gold.strict(found).score().as_dict()),
            f"{calibration_error(gold, found):.3f}",
            *(percent(gold.official(mentions).score().as_dict())[0] for mentions in others),
        ]


if __name__ == "__main__":
    show(
        "The ready models",
        [
            "Model",
            "Test set",
            "Precision",
            "Recall",
            "F",
            "Strict F",
            "Calibration error",
            "Graph of no labels",
            "With `--labelled`",
        ],
        accuracy(),
    )

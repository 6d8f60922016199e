"""The story of the GraphNER paper's Figure 1: one hyphen in "tumor - 1" is part of a gene, and the other is not."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from graphner_spark.crf.labels import Spans
from graphner_spark.crf.settings import CrfSettings
from graphner_spark.graph.joining import StoredGraph
from graphner_spark.graph.mixing import uncertain_tokens
from graphner_spark.graph.search import Search
from graphner_spark.graph.settings import GraphSettings, PropagationSettings
from graphner_spark.graph.vectors import Representation
from graphner_spark.model.training import Trainer
from graphner_spark.settings import Settings
from graphner_spark.spark.propagation import propagate
from graphner_spark.text import tokenise

LABELLED = [
    "drug response was significant in [wilms tumor - 1] positive patients .",
    "we observed the following mutations in [wilms tumor - 1] .",
    "we did not observe this mutation in the patient ' s tumor - 1 subclone .",
]
UNLABELLED = [
    "[wilms tumor - 1] ( wt1 ) gene was highly expressed .",
    "we did not observe this mutation in the patient ' s tumor - 2 subclone .",
]


class Doubtful:
    """A base that, as in the figure, gives the gene a probability of 0.45 and the subclone one of 0.15."""

    def __init__(self, crf):
        self.lattice, self.transitions = crf.lattice, np.zeros(crf.lattice.size)

    def scores(self, tokens):
        scores = np.full((len(tokens), 5), -30, np.float32)
        scores[:, 0] = 0
        subclone = tokens.documents[1] + 11
        for first, stop, probability in ((0, 4, 0.45), (subclone, subclone + 3, 0.15)):
            labels = self.lattice.labels.of_spans(Spans(np.array([first]), np.array([stop]), np.array([0])))
            scores[np.arange(first, stop), labels] = np.log(probability / (1 - probability)) / (stop - first)
        return scores


def test_the_graph_mends_the_first_hyphen_and_leaves_the_second(spark, annotated, tmp_path):
    settings = Settings(
        crf=CrfSettings(), graph=GraphSettings(k=3), propagation=PropagationSettings(alpha=0.1, rounds=2)
    )
    model = Trainer(annotated(LABELLED), settings).train()
    model = replace(model, base=Doubtful(model.base), consistency=None)
    texts = annotated(UNLABELLED)["text"]
    _, posteriors = uncertain_tokens(model.read(tokenise(texts))[0], 0.99)
    assert 1 - posteriors[[2, 5], 0] == pytest.approx([0.45, 0.15])
    assert len(model.tag(texts)) == 0

    representation = Representation(model.labelled, model.graph)
    seen = model.occurrences(tokenise(texts))
    vertices = pa.concat_tables(
        [representation.labelled_vertices(representation.labelled_ids), representation.unlabelled_vertices(seen)]
    )
    search = Search(representation, model.graph)
    edges = search.in_one_block(vertices)
    beliefs = propagate(
        spark.createDataFrame(vertices), spark.createDataFrame(edges), 5, model.propagation, str(tmp_path)
    )
    vertices = vertices.sort_by("vertex").set_column(2, "belief", beliefs.toArrow().sort_by("vertex")["belief"])
    mentions = replace(model, stored=StoredGraph(search, vertices, model.propagation)).tag(texts)
    assert [(row["doc_id"], row["text"]) for row in mentions.to_pylist()] == [("0", "wilms tumor - 1")]

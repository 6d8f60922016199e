"""A model's graph: what it is built from, and one that a run has stored, opened again."""

import pyarrow as pa

from graphner_spark import tables
from graphner_spark.crf.examples import Examples
from graphner_spark.crf.features.banner import HashedText
from graphner_spark.crf.labels import Labels
from graphner_spark.graph.joining import StoredGraph
from graphner_spark.graph.search import Search
from graphner_spark.graph.settings import GraphSettings, PropagationSettings
from graphner_spark.graph.vectors import LabelledText, Representation
from graphner_spark.hashing import Index
from graphner_spark.model.tagger import Model


def labelled_text(examples: Examples, labels: Labels) -> LabelledText:
    return LabelledText(
        HashedText.of(examples.tokens), labels.encode(examples.spans, len(examples.tokens)), len(labels)
    )


def search_of(labelled: LabelledText | None, settings: GraphSettings, seed: int, from_labelled: bool = False) -> Search:
    assert labelled
    return Search(Representation(labelled, settings), settings, seed, from_labelled)


def labelled_graph(model: Model, seed: int) -> StoredGraph:
    """Just the labelled vertices, with their reference distributions."""
    search = search_of(model.labelled, model.graph, seed)
    vertices = search.representation.labelled_vertices(search.representation.labelled_ids)
    return StoredGraph(search, vertices, model.propagation)


def open_graph(search: Search, propagation: PropagationSettings, vertices: str, beliefs: str) -> StoredGraph:
    """`vertices` and `beliefs` are the folders that hold those data sets: the same one, once they are committed."""
    rows = pa.concat_tables(tables.read_parts(f"{vertices}/vertices", ["vertex", "labelled", "vector"]))
    final = pa.concat_tables(tables.read_parts(f"{beliefs}/beliefs"))
    order = Index(final["vertex"].to_numpy()).rows(rows["vertex"].to_numpy()) - 1
    return StoredGraph(search, rows.append_column("belief", final["belief"].take(order)), propagation)

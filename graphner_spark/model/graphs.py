"""A model's graph: what it is built from, and one that a run has stored, opened again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from graphner_spark import tables
from graphner_spark.crf.examples import Examples
from graphner_spark.crf.features.banner import HashedText
from graphner_spark.crf.labels import Labels
from graphner_spark.graph.joining import StoredGraph
from graphner_spark.graph.search import Search
from graphner_spark.graph.settings import GraphSettings
from graphner_spark.graph.vectors import LabelledText, Representation
from graphner_spark.hashing import Index
from graphner_spark.model.tagger import Model, Tagger
from graphner_spark.settings import Settings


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


def with_settings(model: Model, settings: Settings) -> Model:
    """With any graph settings that the user gave in the place of the model's own."""
    return replace(
        model, graph=model.graph.updated(settings.graph), propagation=model.propagation.updated(settings.propagation)
    )


def read_vertices(vertices: str, beliefs: str) -> pa.Table:
    """VERTICES after propagation, from the folders that hold those two data sets: the same one, once committed."""
    rows = pa.concat_tables(tables.read_parts(f"{vertices}/vertices", ["vertex", "labelled", "vector"]))
    final = pa.concat_tables(tables.read_parts(f"{beliefs}/beliefs"))
    order = Index(final["vertex"].to_numpy()).rows(rows["vertex"].to_numpy()) - 1
    return rows.append_column("belief", final["belief"].take(order))


class Joined(NamedTuple):
    """How a worker gets at a model's graph."""

    search: Callable[[], Search]
    vertices: Callable[[], pa.Table]


def joined_tagger(models: Sequence[Model], graphs: Mapping[str, Joined]) -> Tagger:
    def joined(model: Model) -> Model:
        search, vertices = graphs[model.name]
        return replace(model, stored=StoredGraph(search(), vertices(), model.propagation))

    return Tagger(tuple(joined(model) if model.name in graphs else model for model in models))

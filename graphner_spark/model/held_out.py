"""What is chosen on documents that the base has not seen: consistency weights, the graph's settings, calibration."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa

from graphner_spark.compiled import Array
from graphner_spark.crf import consistency
from graphner_spark.crf.costs import FULL, costs_of
from graphner_spark.crf.examples import examples_of, tokens_of
from graphner_spark.crf.labels import Spans
from graphner_spark.evaluation.scores import Gold, Score
from graphner_spark.graph.mixing import mixed_path, uncertain_tokens
from graphner_spark.graph.propagation import propagate
from graphner_spark.graph.search import Search
from graphner_spark.graph.settings import GraphSettings, PropagationSettings
from graphner_spark.graph.trigrams import occurrences
from graphner_spark.graph.vectors import Representation
from graphner_spark.hashing import Index
from graphner_spark.model.calibration import Calibration, fit_logistic, support_of
from graphner_spark.model.tagger import Model
from graphner_spark.settings import Settings
from graphner_spark.text.abbreviations import abbreviations

# The earlier wins a tie. While mu is this small, only its ratio to nu matters.
_ALPHAS, _MU_NU, _ROUNDS = (0.02, 0.1, 0.3), ((1e-4, 1e-6), (1e-4, 1e-7), (1e-5, 1e-6)), (1, 2)


class HeldOut:
    """A model's reading of unseen documents. Its posteriors and graphs are kept for one setting after another."""

    def __init__(self, model: Model, documents: pa.Table, settings: Settings) -> None:
        if settings.training.consistency:
            model = replace(model, consistency=_consistency_weights(model, documents, settings))
        self.model, self.settings, self.ids, self.gold = model, settings, documents["id"], Gold(documents)
        self.scored, self.path = model.read(tokens_of(documents))
        self.spans = self.scored.mentions(self.path)
        self._graphs: dict[tuple[GraphSettings, bool], tuple[Array, Array, pa.Table, pa.Table]] = {}

    def choose(self) -> tuple[Model, dict[str, Any]]:
        """The model with its choices made, and its scores here."""
        model, given = self.model, self.settings.propagation
        plain = fit_logistic(self._right(self.spans), model.calibration.plain, self.scored.probability(self.spans))
        model = replace(model, calibration=Calibration(plain, (*plain, 0.0)))
        report = {"documents": len(self.ids), "base": self._score(self.spans).as_dict()}
        if model.labelled is None:
            return model, report
        grid = dict.fromkeys(
            PropagationSettings(alpha=alpha, mu=mu, nu=nu, rounds=rounds).updated(given)
            for (mu, nu), rounds, alpha in product(_MU_NU, _ROUNDS, _ALPHAS)
        )
        best = max(grid, key=lambda propagation: self.score(model.graph, propagation).f1)
        mixed, support = self._mixed(model.graph, best)
        if "alpha" not in given.model_fields_set and not self._clearly_better(mixed):
            return replace(model, propagation=best.model_copy(update={"alpha": 1.0})), report
        judged = ~np.isnan(support)
        evidence = self.scored.probability(mixed)[judged], support[judged]
        calibration = Calibration(plain, fit_logistic(self._right(mixed)[judged], (*plain, 0.0), *evidence))
        return replace(model, propagation=best, calibration=calibration), report | {
            "graph": self._score(mixed).as_dict()
        }

    def score(self, graph: GraphSettings, propagation: PropagationSettings) -> Score:
        """Official where the documents have alternatives, else strict."""
        return self._score(self._mixed(graph, propagation)[0])

    def _mixed(self, graph: GraphSettings, propagation: PropagationSettings) -> tuple[Spans, Array]:
        """The mentions after the graph step, and its support for each."""
        if self.model.labelled is not None and not propagation.is_off:
            key = graph, propagation.moves_labelled(graph.k)
            token, at, vertices, edges = self._graphs[key] = self._graphs.get(key) or self._graph(*key)
            if len(token):
                beliefs = propagate(vertices, edges, propagation)[at]
                path, support = mixed_path(self.scored, self.path, token, beliefs, propagation.alpha)
                spans = self.scored.mentions(path)
                return spans, support_of(spans, support)
        return self.spans, np.full(len(self.spans.first), np.nan)

    def _graph(self, settings: GraphSettings, from_labelled: bool) -> tuple[Array, Array, pa.Table, pa.Table]:
        """The uncertain tokens, each one's row among the vertices, those of the vertices that matter, and the edges."""
        assert self.model.labelled is not None
        token, posteriors = uncertain_tokens(self.scored, settings.uncertain_below)
        seen, representation = (
            occurrences(self.scored.tokens, token, posteriors),
            Representation(self.model.labelled, settings),
        )
        labelled = representation.labelled_vertices(representation.labelled_ids)
        vertices = pa.concat_tables([labelled, representation.unlabelled_vertices(seen)]).combine_chunks()
        edges = Search(representation, settings, self.settings.seed, from_labelled).in_one_block(vertices)
        used = np.concatenate([seen["vertex"].to_numpy(), edges["vertex"].to_numpy(), edges["neighbour"].to_numpy()])
        vertices = vertices.filter(Index(np.unique(used)).rows(vertices["vertex"].to_numpy()) > 0)
        return token, Index(vertices["vertex"].to_numpy()).rows(seen["vertex"].to_numpy()) - 1, vertices, edges

    def _table(self, spans: Spans) -> pa.Table:
        tokens = self.scored.tokens
        ids, types = self.ids.take(tokens.document_of(spans.first)), pa.array(self.model.types).take(spans.type)
        return pa.table(
            {"doc_id": ids, "start": tokens.start[spans.first], "end": tokens.end_of(spans.stop - 1), "type": types}
        )

    def _right(self, spans: Spans) -> Array:
        return self.gold.strict(self._table(spans)).right

    def _score(self, spans: Spans) -> Score:
        return self.gold.official(self._table(spans)).score()

    def _clearly_better(self, mixed: Spans) -> bool:
        """Whether F is higher by more than chance gives the best of a grid: each changed mention is a coin toss."""
        before, after = self._score(self.spans), self._score(mixed)
        keys = ((spans.first << 32) + spans.stop * len(self.model.types) + spans.type for spans in (mixed, self.spans))
        noise = np.sqrt(len(np.setxor1d(*keys))) / max(2 * before.tp + before.fp + before.fn, 1)
        return after.f1 - before.f1 > 1.5 * noise


def _consistency_weights(model: Model, documents: pa.Table, settings: Settings) -> tuple[float, ...]:
    examples, labels = examples_of(documents, model.types), model.base.lattice.labels
    scored = model.scored(examples.tokens)
    evidence = consistency.gather(scored, scored.mentions(scored.viterbi()), abbreviations(examples.tokens))
    gold = labels.encode(examples.spans, len(examples.tokens))
    return tuple(
        consistency.fit_weights(
            scored, evidence, gold, costs_of(examples, labels, gold) * np.float32(settings.crf.margin_used / FULL)
        ).tolist()
    )

"""What is chosen on documents that the CRF has not seen: consistency weights, the graph's settings, calibration."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa

from graphner_spark.compiled import Array
from graphner_spark.crf import consistency
from graphner_spark.crf.costs import FULL, costs_of
from graphner_spark.crf.decoding import Scored
from graphner_spark.crf.examples import examples_of
from graphner_spark.crf.labels import Spans
from graphner_spark.evaluation.scores import Gold, Score
from graphner_spark.graph.mixing import mixed_path, uncertain_tokens
from graphner_spark.graph.propagation import propagate
from graphner_spark.graph.search import Search
from graphner_spark.graph.settings import PropagationSettings
from graphner_spark.graph.trigrams import occurrences
from graphner_spark.graph.vectors import Representation
from graphner_spark.hashing import Index
from graphner_spark.model.calibration import Calibration, fit_logistic, support_of
from graphner_spark.model.tagger import Model
from graphner_spark.settings import Settings
from graphner_spark.text import tokenise
from graphner_spark.text.abbreviations import abbreviations

# The earlier wins a tie. While mu is this small, only its ratio to nu matters.
_ALPHAS, _MU_NU, _ROUNDS = (0.02, 0.1, 0.3), ((1e-4, 1e-6), (1e-4, 1e-7), (1e-5, 1e-6)), (1, 2)


def choose(model: Model, documents: pa.Table, settings: Settings) -> tuple[Model, dict[str, Any]]:
    """The model with its choices made, and its scores on these documents."""
    judge = _Judge(model, documents)
    if settings.training.consistency:
        model = replace(model, consistency=_consistency_weights(model, documents, settings))
    scored, spans, _ = model.read(tokenise(documents["text"]))
    plain = fit_logistic(judge.right(scored, spans), model.calibration.plain, scored.probability(spans))
    model = replace(model, calibration=Calibration(plain, (*plain, 0.0)))
    report = {"documents": len(documents), "crf": judge.score(scored, spans).as_dict()}
    if model.labelled is None:
        return model, report

    best, mixed, support = max(_trials(model, scored, settings), key=lambda trial: judge.score(scored, trial[1]).f1)
    if "alpha" not in settings.propagation.model_fields_set and not judge.clearly_better(scored, mixed, spans):
        return replace(model, propagation=best.model_copy(update={"alpha": 1.0})), report
    support = support_of(mixed, support)
    judged = ~np.isnan(support)
    evidence = scored.probability(mixed)[judged], support[judged]
    calibration = Calibration(plain, fit_logistic(judge.right(scored, mixed)[judged], (*plain, 0.0), *evidence))
    report["graph"] = judge.score(scored, mixed).as_dict()
    return replace(model, propagation=best, calibration=calibration), report


def _consistency_weights(model: Model, documents: pa.Table, settings: Settings) -> tuple[float, ...] | None:
    examples, labels = examples_of(documents, model.types), model.crf.lattice.labels
    scored = model.scored(examples.tokens, model.crf.scores(examples.tokens))
    evidence = consistency.gather(scored, scored.mentions(scored.viterbi()), abbreviations(examples.tokens))
    gold = labels.encode(examples.spans, len(examples.tokens))
    costs = costs_of(examples, labels, gold) * np.float32(
        settings.crf.margin / FULL * (settings.crf.trainer == "lbfgs")
    )
    return tuple(consistency.fit_weights(scored, evidence, gold, costs).tolist())


def _trials(model: Model, scored: Scored, settings: Settings) -> Iterator[tuple[PropagationSettings, Spans, Array]]:
    """The graph step under each setting of the grid, with its mentions and their tokens' support."""
    assert model.labelled is not None
    grid = [
        PropagationSettings(alpha=alpha, mu=mu, nu=nu, rounds=rounds).updated(settings.propagation)
        for (mu, nu), rounds, alpha in product(_MU_NU, _ROUNDS, _ALPHAS)
    ]
    token, posteriors = uncertain_tokens(scored, model.graph.uncertain_below)
    seen, representation = occurrences(scored.tokens, token, posteriors), Representation(model.labelled, model.graph)
    labelled = representation.labelled_vertices(representation.labelled_ids)
    vertices = pa.concat_tables([labelled, representation.unlabelled_vertices(seen)]).combine_chunks()
    from_labelled = any(trial.moves_labelled(model.graph.k) for trial in grid)
    edges = Search(representation, model.graph, settings.seed, from_labelled).in_one_block(vertices)
    used = np.concatenate([seen["vertex"].to_numpy(), edges["vertex"].to_numpy(), edges["neighbour"].to_numpy()])
    vertices = vertices.filter(np.isin(vertices["vertex"].to_numpy(), used))
    at = Index(vertices["vertex"].to_numpy()).rows(seen["vertex"].to_numpy()) - 1
    beliefs: dict[PropagationSettings, Array] = {}
    for trial in dict.fromkeys(grid):
        spread = trial.model_copy(update={"alpha": 0.0})
        if spread not in beliefs:
            beliefs = {spread: propagate(vertices, edges, spread)[at] if len(at) else posteriors}
        path, support = mixed_path(scored, token, beliefs[spread], trial.alpha)
        yield trial, scored.mentions(path), support


class _Judge:
    def __init__(self, model: Model, documents: pa.Table) -> None:
        self.ids, self.types, self.gold = documents["id"], pa.array(model.types), Gold(documents)

    def _table(self, scored: Scored, spans: Spans) -> pa.Table:
        tokens = scored.tokens
        ids, types = self.ids.take(tokens.document_of(spans.first)), self.types.take(spans.type)
        return pa.table(
            {"doc_id": ids, "start": tokens.start[spans.first], "end": tokens.end_of(spans.stop - 1), "type": types}
        )

    def right(self, scored: Scored, spans: Spans) -> Array:
        return self.gold.strict(self._table(scored, spans)).right

    def score(self, scored: Scored, spans: Spans) -> Score:
        return self.gold.official(self._table(scored, spans)).score()

    def clearly_better(self, scored: Scored, one: Spans, other: Spans) -> bool:
        """Whether F is higher by more than chance gives the best of a grid: each changed mention is a coin toss."""
        scores = [self.score(scored, spans) for spans in (one, other)]
        changed = len(
            np.setxor1d(*((spans.first << 32) + spans.stop * len(self.types) + spans.type for spans in (one, other)))
        )
        noise = np.sqrt(changed) / max(2 * scores[1].tp + scores[1].fp + scores[1].fn, 1)
        return scores[0].f1 - scores[1].f1 > 1.5 * noise

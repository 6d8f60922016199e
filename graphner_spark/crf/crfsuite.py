"""CRFsuite's trainers, through sklearn-crfsuite. Their weights fill the same tables as those of our own."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import sklearn_crfsuite

from graphner_spark.crf.features import REACH, WINDOW
from graphner_spark.crf.problem import Problem
from graphner_spark.crf.settings import CrfSettings
from graphner_spark.crf.weights import Rows, Tables
from graphner_spark.text import Tokens
from graphner_spark.text.words import BOUNDARY

_ONLINE_EPOCHS = 20  # these trainers have no test of convergence


def attributes(tokens: Tokens, rows: Rows) -> Iterator[list[dict[str, float]]]:
    """Each sentence as CRFsuite takes it. An attribute is named by its table and its row of [-1, labels] there."""
    by_word = []
    for word in range(len(tokens.words)):
        places = [
            {f"w{row * WINDOW + place}": 1.0 for row in rows.window[:, word].tolist() if row}
            | {f"d{dimension * WINDOW + place}": value for dimension, value in enumerate(rows.dense[word].tolist())}
            for place in range(WINDOW)
        ]
        for values, offsets in rows.own:
            for row in values[offsets[word] : offsets[word + 1]].tolist():
                if row:
                    places[REACH][f"l{row}"] = places[REACH].get(f"l{row}", 0.0) + 1.0
        by_word.append(places)
    for first, stop in pairwise(tokens.sentences):
        padded = [BOUNDARY] * REACH + tokens.word[first:stop].tolist() + [BOUNDARY] * REACH
        sentence = [{f"l{row}": 1.0 for row in own if row} for own in rows.token[:, first:stop].T.tolist()]
        for i, item in enumerate(sentence):
            for place in range(WINDOW):
                item |= by_word[padded[i + place]][place]
        yield sentence


def trained(problem: Problem, settings: CrfSettings) -> sklearn_crfsuite.CRF:
    tokens, rows, gold = problem.examples.tokens, problem.rows, problem.gold
    epochs = min(settings.iterations, _ONLINE_EPOCHS)
    options = {
        "elastic-net": {
            "algorithm": "lbfgs",
            "c1": settings.c1,
            "c2": settings.c2,
            "max_iterations": settings.iterations,
        },
        "sgd": {"algorithm": "l2sgd", "c2": settings.c2, "max_iterations": epochs},
        "perceptron": {"algorithm": "ap", "max_iterations": epochs},
        "passive-aggressive": {"algorithm": "pa", "max_iterations": epochs},
        "arow": {"algorithm": "arow", "max_iterations": epochs},
    }[settings.trainer]
    labels = (gold[first:stop].astype(str).tolist() for first, stop in pairwise(tokens.sentences))
    return sklearn_crfsuite.CRF(all_possible_transitions=True, **options).fit(attributes(tokens, rows), labels)


def tables_of(crf: sklearn_crfsuite.CRF, problem: Problem) -> Tables:
    lattice, width = problem.lattice, len(problem.lattice.labels)
    tables = Tables(*(np.zeros(shape, np.float32) for shape in problem.shapes))
    by_name = {name: table.reshape(-1, width) for name, table in zip("wld", tables, strict=False)}
    for (attribute, label), weight in crf.state_features_.items():
        by_name[attribute[0]][int(attribute[1:]), int(label)] = weight
    weights = crf.transition_features_
    tables.transitions[:] = [weights.get((str(before), str(after)), 0.0) for before, after in lattice.pairs]
    return tables

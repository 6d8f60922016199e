"""Fit a CRF to examples."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from graphner_spark.crf.costs import costs_of
from graphner_spark.crf.examples import Examples
from graphner_spark.crf.features import Extractor, extract
from graphner_spark.crf.labels import Labels
from graphner_spark.crf.lattice import Lattice
from graphner_spark.crf.lbfgs import minimise
from graphner_spark.crf.likelihood import Likelihood
from graphner_spark.crf.model import Crf
from graphner_spark.crf.settings import CrfSettings
from graphner_spark.crf.weights import Tables, Vocabulary

_NEGLIGIBLE = 0.01
_LARGE = (
    12_000_000  # tokens times labels; past this, word bigrams seen once would fill the memory for a tenth of a point
)


def fit(
    examples: Examples,
    types: tuple[str, ...],
    extractors: Sequence[Extractor],
    settings: CrfSettings,
    *,
    start: Crf | None = None,
    advance: Callable[[], None] = lambda: None,
) -> Crf:
    """`start` is a model of the same types and extractors to go on from; `advance` is called once an iteration."""
    tokens = examples.tokens
    lattice = Lattice(Labels(types, settings.scheme), settings.order)
    features = extract(tokens, extractors)
    vocabulary = Vocabulary.of(features, 1 if len(tokens) * len(lattice.labels) < _LARGE else 2)
    rows = vocabulary.look_up(features, len(tokens.words), len(tokens))
    gold = lattice.labels.encode(examples.spans, len(tokens))
    if settings.trainer != "lbfgs":
        from graphner_spark.crf import crfsuite  # slow to import

        tables = crfsuite.tables_of(crfsuite.trained(tokens, rows, gold, settings), lattice, vocabulary, rows)
        return _pruned(Crf(lattice, extractors, vocabulary, tables))
    # BLAS on one thread: its sums, and so the model, would otherwise depend on the number of cores.
    with ThreadPoolExecutor(2) as pool, threadpool_limits(1):
        costs = costs_of(examples, lattice.labels, gold)
        loss = Likelihood(
            lattice, tokens, vocabulary, rows, gold, costs, l2=settings.l2, margin=settings.margin, pool=pool
        )
        point = np.zeros(loss.size, np.float32)
        if start is not None:
            _carry_over(start, vocabulary, loss.tables(point))
            point /= loss.scale
        point = minimise(
            loss, point, iterations=settings.iterations, tolerance=settings.tolerance, watch=lambda _: advance()
        )
    return _pruned(Crf(lattice, extractors, vocabulary, loss.tables(point * loss.scale)))


def _carry_over(start: Crf, vocabulary: Vocabulary, tables: Tables) -> None:
    window, local = start.vocabulary.indexes
    tables.window[1:] = start.tables.window[window.rows(vocabulary.window)]
    tables.local[1:] = start.tables.local[local.rows(vocabulary.local)]
    tables.dense[:], tables.transitions[:] = start.tables.dense, start.tables.transitions


def _pruned(crf: Crf) -> Crf:
    """Without the features whose weights are all next to nothing: most of them, and they cost cache misses."""
    window, local = (np.abs(table).max(axis=1) > _NEGLIGIBLE for table in crf.tables[:2])
    vocabulary = Vocabulary(crf.vocabulary.window[window[1:]], crf.vocabulary.local[local[1:]])
    window[0] = local[0] = True
    tables = Tables(crf.tables.window[window], crf.tables.local[local], *(table.copy() for table in crf.tables[2:]))
    return Crf(crf.lattice, crf.extractors, vocabulary, tables)

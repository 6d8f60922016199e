"""Fit a CRF to examples."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from graphner_spark.crf.examples import Examples
from graphner_spark.crf.features import Extractor
from graphner_spark.crf.labels import Labels
from graphner_spark.crf.lattice import Lattice
from graphner_spark.crf.lbfgs import minimise
from graphner_spark.crf.likelihood import Likelihood
from graphner_spark.crf.model import Crf
from graphner_spark.crf.problem import Problem
from graphner_spark.crf.settings import CrfSettings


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
    problem = Problem.of(examples, Lattice(Labels(types, settings.scheme), settings.order), extractors)
    if settings.trainer != "lbfgs":
        from graphner_spark.crf import crfsuite  # slow to import

        return problem.model(crfsuite.tables_of(crfsuite.trained(problem, settings), problem))
    # BLAS on one thread: its sums, and so the model, would otherwise depend on the number of cores.
    with ThreadPoolExecutor(2) as pool, threadpool_limits(1):
        loss = Likelihood(problem, l2=settings.l2, margin=settings.margin, pool=pool)
        point = np.zeros(loss.size, np.float32)
        if start is not None:
            for table, weights in zip(
                loss.tables(point), start.vocabulary.moved(start.tables, problem.vocabulary), strict=True
            ):
                table[:] = weights
            point /= loss.scale
        point = minimise(loss, point, iterations=settings.iterations, tolerance=settings.tolerance, advance=advance)
    return problem.model(loss.tables(point * loss.scale))

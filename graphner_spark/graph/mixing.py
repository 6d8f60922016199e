"""The last step of GraphNER: mix the CRF's posteriors with the graph's beliefs, and decode again."""

import numpy as np

from graphner_spark.compiled import Array
from graphner_spark.crf.decoding import Scored

_FLOOR = 1e-6  # the least pairwise posterior, so that the graph can open a path that the CRF all but closed


def uncertain_tokens(scored: Scored, below: float) -> tuple[Array, Array]:
    """The tokens [n] whose top posterior is under `below`, and their posteriors [n, labels]."""
    tokens, posteriors = [np.empty(0, np.int64)], [np.empty((0, scored.scores.shape[1]), np.float32)]
    for run, trellis in scored.trellises():
        marginals = trellis.marginals()
        chosen = np.flatnonzero(_row_maxima(marginals) < below)
        tokens.append(chosen + run.start)
        posteriors.append(marginals[chosen])
    return np.concatenate(tokens), np.concatenate(posteriors)


def _row_maxima(matrix: Array) -> Array:
    out = matrix[:, 0].copy()
    for column in matrix.T[1:]:  # far quicker than a reduction along short rows
        np.maximum(out, column, out=out)
    return out


def mixed_path(scored: Scored, path: Array, token: Array, beliefs: Array, alpha: float) -> tuple[Array, Array]:
    """Viterbi over alpha * P + (1 - alpha) * X and the pairwise posteriors, in the sentences that hold a `token`.

    path [tokens] the base's; token [n] sorted; beliefs [n, labels]
    -> labels [tokens], and [tokens] the mix's belief in each; NaN if unmixed
    """
    part, path, support = scored.around(token), path.copy(), np.full(len(path), np.nan, np.float32)
    local = part.local(token)
    for run, trellis in scored.trellises(part):
        chosen = slice(*np.searchsorted(local, [run.start, run.stop]))
        here, mix = local[chosen] - run.start, trellis.marginals()
        mix[here] = alpha * mix[here] + (1 - alpha) * beliefs[chosen]
        path[part.members[run]] = trellis.viterbi_over_posteriors(mix, _FLOOR)
        support[token[chosen]] = mix[here, path[token[chosen]]]
    return path, support

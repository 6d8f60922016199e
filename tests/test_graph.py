"""Vectors, sketches and neighbour search on one block, against plain Python, SciPy and datasketch."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pytest
from datasketch import MinHash
from scipy import sparse
from sklearn.metrics import mutual_info_score

from graphner_spark.crf.features import Features
from graphner_spark.crf.features.banner import HashedText
from graphner_spark.graph import cosine
from graphner_spark.graph.joining import StoredGraph
from graphner_spark.graph.minhash import jaccard_minhash, weighted_minhash
from graphner_spark.graph.search import Search
from graphner_spark.graph.settings import GraphSettings, PropagationSettings
from graphner_spark.graph.trigrams import MAX_CONTEXTS, ONE, column_matrix, combine, contexts, occurrences, vertices_at
from graphner_spark.graph.vectors import FEATURE_MASK, UNIT, LabelledText, Representation, Vectors, mutual_information
from graphner_spark.text import tokenise


def seen_in(texts):
    tokens = tokenise(pa.array(texts))
    return occurrences(tokens, np.arange(len(tokens)), np.full((len(tokens), 3), 1 / 3))


def graph_of(labelled, unlabelled, **options):
    tokens, settings = tokenise(pa.array(labelled)), GraphSettings(**options)
    path = (tokens.words.identity != tokens.words.lower)[tokens.word].astype(np.uint16)
    representation = Representation(LabelledText(HashedText.of(tokens), path, 3), settings)
    known = representation.labelled_vertices(representation.labelled_ids)
    vertices = pa.concat_tables([known, representation.unlabelled_vertices(seen_in(unlabelled))])
    return Search(representation, settings), vertices.combine_chunks()


def as_matrix(vectors):
    parts = [vectors.entries[start:stop] for start, stop in zip(vectors.starts, vectors.stops, strict=True)]
    entries = np.concatenate(parts)
    columns = np.unique(entries & FEATURE_MASK, return_inverse=True)[1]
    return sparse.csr_array(((entries >> np.uint64(48)).astype(np.int64), columns, np.cumsum([0, *map(len, parts)])))


def rows_of(edges):
    return sorted(zip(*edges.to_pydict().values(), strict=True))


@pytest.fixture(scope="module")
def texts(example):
    return example["train"]["text"].to_pylist(), example["test"]["text"].to_pylist()


def test_cosines_equal_those_of_pmi_counted_by_hand():
    labelled, unlabelled = ["the ab cd rose", "an ab cd fell", "the ef gh rose"], ["the ab gh rose", "so ab gh rose"]

    def bags(texts):
        text = HashedText.of(tokenise(pa.array(texts)))
        across, padded, token = text.add_to(Features()).token, np.pad(text.word.reshape(-1, 4), ((0, 0), (2, 2))), 0
        for sentence, words in zip(texts, padded, strict=True):
            for i in range(4):
                own = text.own[text.own_offsets[words[i + 2]] : text.own_offsets[words[i + 2] + 1]]
                around = [(place, value) for place in range(5) for value in text.window[:, words[i + place]]]
                yield (
                    tuple(["", *sentence.split(), ""][i : i + 3]),
                    {*around, *own, *(column[token] for column in across)},
                )
                token += 1

    frequency = Counter(feature for _, bag in bags(labelled) for feature in bag)
    contexts = defaultdict(list)
    known = {trigram for trigram, _ in bags(labelled)}
    for trigram, bag in [*bags(labelled), *(item for item in bags(unlabelled) if item[0] not in known)]:
        contexts[trigram] += [bag] * (bag not in contexts[trigram])
    features = list({feature for group in contexts.values() for bag in group for feature in bag})
    shares = np.array(
        [[np.mean([feature in bag for bag in group]) for feature in features] for group in contexts.values()]
    )
    pmi = np.log(np.maximum(shares * 12 / [max(frequency[feature], 1) for feature in features], 1))
    pmi /= np.linalg.norm(pmi, axis=1, keepdims=True)

    search, vertices = graph_of(labelled, unlabelled)
    matrix = as_matrix(search.representation.vectors(vertices))
    np.testing.assert_allclose(
        np.sort((matrix @ matrix.T).toarray(), None) / UNIT**2, np.sort(pmi @ pmi.T, None), atol=2e-3
    )


def test_representations_narrow_the_features(texts):
    sizes = {}
    for name in ("all", "lexical", "mi"):
        search, vertices = graph_of(*texts, representation=name, mi_threshold=0.05)
        matrix = as_matrix(search.representation.vectors(vertices))
        sizes[name] = matrix.shape[1], np.median(np.diff(matrix.indptr))
    assert sizes["lexical"][1] == 5 < sizes["all"][1]
    assert 0 < sizes["mi"][0] < 50 < sizes["lexical"][0] < sizes["all"][0]


def test_mutual_information_equals_scikit_learns():
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, 500)
    has = random.random(500) < 0.1 + 0.2 * labels
    ours = mutual_information(np.bincount(labels[has])[None].astype(float), np.bincount(labels).astype(float))
    assert ours[0] == pytest.approx(mutual_info_score(labels, has) / np.log(2))


def test_occurrences_combine_to_the_same_bounded_rows_in_any_grouping():
    rows = seen_in([f"w{i % 40} the same trigram v{i % 3}" for i in range(300)])
    whole = combine(rows)
    assert whole == combine(pa.concat_tables([combine(rows[700:]), combine(rows[:700])]))
    assert max(Counter(whole["vertex"].to_pylist()).values()) == MAX_CONTEXTS
    assert column_matrix(whole["belief"]).sum() / ONE == pytest.approx(1500)


def test_exact_search_equals_a_sparse_product(texts):
    search, vertices = graph_of(*texts, search="exact")
    vectors = search.representation.vectors(vertices)
    similarity = (as_matrix(vectors) @ as_matrix(vectors).T).toarray()
    np.fill_diagonal(similarity, 0)
    expected = [
        (vectors.ids[row], vectors.ids[other], values[other])
        for row, values in enumerate(similarity)
        for other in np.lexsort((vectors.ids, -values))[:10]
    ]
    assert rows_of(search.in_one_block(vertices)) == sorted(expected)


@pytest.mark.parametrize(
    ("options", "floor"),
    [({}, 0.85), ({"refinements": 0}, 0.5), ({"minhash": "jaccard"}, 0.8), ({"refinements": 2}, 0.92)],
)
def test_recall_of_lsh(texts, options, floor):
    search, vertices = graph_of(*texts, search="lsh", **{"tables": 16, "refinements": 1} | options)
    found, true = set(rows_of(search.in_one_block(vertices))), set(rows_of(search.exact(vertices, vertices)))
    assert len(found & true) / len(true) > floor


def test_collision_rates():
    random = np.random.default_rng(0)
    features = random.integers(0, 1 << 48, 90).astype(np.uint64)
    weights = np.zeros((2, 90))
    weights[0, :60], weights[1, 30:] = random.integers(2000, 6000, (2, 60))
    entries = (weights.astype(np.uint64) << np.uint64(48) | features)[weights > 0]
    vectors = Vectors(np.arange(2), entries, np.array([0, 60]), np.array([60, 120]))
    # The probability Jaccard similarity of Moulton and Jiang, of the squared weights.
    x, y = weights**2
    expected = sum(1 / np.maximum(x / x[i], y / y[i]).sum() for i in range(30, 60))
    assert np.mean(np.equal(*weighted_minhash(vectors, 4000, 0))) == pytest.approx(expected, abs=0.025)
    sketches = MinHash.bulk([[feature.tobytes() for feature in features[row > 0]] for row in weights], num_perm=4000)
    assert np.mean(np.equal(*jaccard_minhash(vectors, 4000, 0))) == pytest.approx(
        sketches[0].jaccard(sketches[1]), abs=0.04
    )


def test_twelve_vertices_that_collide_in_every_table():
    search, vertices = graph_of(["a b"], [f"the gene{i} protein" for i in range(12)], search="lsh")
    unlabelled = vertices.filter(~vertices["labelled"].to_numpy())
    twins = unlabelled[:12].set_column(3, "vector", pa.repeat(unlabelled["vector"][0], 12))
    edges = rows_of(search.in_one_block(twins))
    assert set(Counter(vertex for vertex, _, _ in edges).values()) == {10}
    assert len(set(edges)) == 120
    assert all(vertex != neighbour for vertex, neighbour, _ in edges)


def test_work_in_a_hot_bucket_is_linear(monkeypatch):
    scored = []

    def counting(vectors, seeks, keys, rows, window, best):
        bucket = keys >> np.uint64(30)
        scored.append(sum(int((bucket[gap:] == bucket[:-gap]).sum()) for gap in range(1, window + 1)))
        cosine.score_windows(vectors, seeks, keys, rows, window, best)

    monkeypatch.setattr("graphner_spark.graph.search.score_windows", counting)
    for size in (5000, 50_000):
        search, vertices = graph_of(
            ["a b"], [f"the gene{i} protein" for i in range(size)], search="lsh", tables=4, refinements=0
        )
        assert len(search.in_one_block(vertices)) > 25 * size
    assert scored[1] < 12 * scored[0]


@pytest.mark.parametrize("search", ["exact", "lsh"])
def test_a_leaf_takes_one_step_of_equation_2_from_its_nearest_vertices(example, search):
    known, new = tokenise(example["train"]["text"]), tokenise(example["test"]["text"])
    path = np.random.default_rng(0).integers(0, 3, len(known)).astype(np.uint16)
    settings, propagation = GraphSettings(search=search, k=4, tables=16), PropagationSettings(mu=0.5, nu=0.1)
    representation = Representation(LabelledText(HashedText.of(known), path, 3), settings)
    vertices = representation.labelled_vertices(representation.labelled_ids)
    graph, token = StoredGraph(Search(representation, settings), vertices, propagation), np.arange(len(new))
    beliefs, ids = graph.beliefs(new, token, np.zeros((len(new), 3))), vertices_at(new, token)

    def unpacked(vectors):
        runs = (vectors.entries[start:stop].tolist() for start, stop in zip(vectors.starts, vectors.stops, strict=True))
        return [{entry % 2**48: entry >> 48 for entry in run} for run in runs]

    stored, references = unpacked(representation.vectors(vertices)), column_matrix(vertices["belief"])
    row_of, agreed = {id: row for row, id in enumerate(vertices["vertex"].to_pylist())}, []
    for id, leaf, belief in zip(
        ids[:120], unpacked(representation.in_contexts(ids, *contexts(new, token))), beliefs, strict=False
    ):
        if id in row_of:
            assert belief == pytest.approx(references[row_of[id]])
            continue
        cosines = np.array([sum(leaf[key] * other[key] for key in leaf.keys() & other.keys()) for other in stored])
        nearest = np.argsort(-cosines, kind="stable")[:4]
        weights = 0.5 * (cosines[nearest] / UNIT**2) ** 6
        expected = (weights @ references[nearest] + 0.1 / 3) / (0.1 + weights.sum())
        agreed.append(np.allclose(belief, expected, atol=1e-6 if search == "exact" else 1e-3))
    assert np.mean(agreed) >= (1 if search == "exact" else 0.8)
    parts = [graph.beliefs(new, part, np.zeros((len(part), 3))) for part in np.array_split(token, 7)]
    assert np.array_equal(np.concatenate(parts), beliefs)

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphner_spark.errors import InputError
from graphner_spark.formats import InputSettings, check_rejected, read_corpus, resolve, text_hash

from .samples import save

COLUMNS = pa.schema(
    dict.fromkeys(["kind", "id", "revision", "source"], pa.string()) | {"text_hash": pa.int64(), "position": pa.int64()}
)
ROWS = st.tuples(
    st.sampled_from(["document", "document", "deletion", "rejected"]),
    st.sampled_from("ab"),
    st.sampled_from([None, "1", "2"]),
    st.sampled_from("xy"),
    st.integers(0, 1),
).filter(lambda row: row[0] != "deletion" or row[2])


def by_the_rules(row, rows):
    if row["kind"] != "document":
        return row["kind"]
    same = [other for other in rows if other["id"] == row["id"] and other["kind"] != "rejected"]
    same.sort(key=lambda other: (-int(other["revision"] or 0), other["source"], other["position"]))
    newest = same[0]
    if row["revision"] and newest["kind"] == "deletion":
        return "deleted"
    if row["revision"] and row["revision"] < newest["revision"]:
        return "superseded"
    winner = newest if newest["kind"] == "document" else next(other for other in same if not other["revision"])
    if winner is row:
        return "current"
    return "duplicate" if winner["text_hash"] == row["text_hash"] else "conflict"


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.lists(ROWS, max_size=8), st.randoms())
def test_resolve_follows_the_rules_in_any_order(values, rng):
    rows = [dict(zip(COLUMNS.names, (*row, position), strict=True)) for position, row in enumerate(values)]
    rng.shuffle(rows)
    assert resolve(pa.Table.from_pylist(rows, COLUMNS)).to_pylist() == [by_the_rules(row, rows) for row in rows]


def test_the_text_hash_is_sparks():
    # SELECT xxhash64('ABC') in Spark's documentation of the function.
    assert text_hash(pa.chunked_array([["x"], ["ABC"]])[1:]).to_pylist() == [4105715581806190027]
    assert len(set(text_hash(pa.array(["", None])).to_pylist())) == 1


@pytest.mark.parametrize(
    ("rejected", "total", "share", "fails"),
    [
        (1, 3, 0.05, False),
        (1, 1, 0.05, True),
        (2, 10, 0.05, True),
        (5, 100, 0.05, False),
        (1, 99, 0, True),
        (2, 2, 1, False),
    ],
)
def test_the_share_of_rejects(rejected, total, share, fails):
    counts, options = {"good": (0, 0), "bad": (rejected, total)}, InputSettings(max_rejected_share=share)
    if fails:
        with pytest.raises(InputError, match=f"^bad: {rejected} of {total} records"):
            check_rejected(counts, options)
    else:
        assert check_rejected(counts, options) is None


def test_a_corpus_sets_one_broken_record_aside_and_fails_on_many(tmp_path):
    good = '{"id": 1, "text": "a"}\n'
    corpus = read_corpus([save(tmp_path, {"a.jsonl": good + "{\n"})], InputSettings())
    assert (len(corpus.documents), corpus.counts, corpus.rejected["place"].to_pylist()) == (
        1,
        {"rejected": 1},
        ["line 2"],
    )
    with pytest.raises(InputError, match=r"a\.jsonl: 2 of 3 .* the first: line 2: not JSON"):
        read_corpus([save(tmp_path, {"a.jsonl": good + "{\n{\n"})], InputSettings())

import random

import pyarrow as pa
import pytest
from seqeval.metrics import classification_report

import graphner_spark
from graphner_spark.evaluation.scores import SPAN, Gold, Score, distinct
from graphner_spark.formats import write
from graphner_spark.formats.records import Mention, Record, to_batch


def gold_of(mentions, alternatives):
    record = Record("d", "x" * 40, mentions=[Mention(*span, "Gene") for span in mentions])
    record.alternatives = None if alternatives is None else [Mention(*span, "Gene") for span in alternatives]
    return Gold(pa.Table.from_batches([to_batch([record])]))


def predicted(spans):
    return distinct(
        pa.table([["d"] * len(spans), [s for s, _ in spans], [e for _, e in spans], ["Gene"] * len(spans)], SPAN)
    )


@pytest.mark.parametrize(("alternatives", "official"), [([(8, 16)], 1), ([], 0), (None, None)])
def test_kinase_c_counts_only_as_an_alternative(alternatives, official):
    report = gold_of([(0, 16)], alternatives).report(predicted([(8, 16)]))
    assert (
        report["strict"]
        == report["by_type"]["Gene"]
        == {"tp": 0, "fp": 1, "fn": 1, "precision": 0, "recall": 0, "f1": 0}
    )
    assert report.get("official", {}).get("tp") == official


@pytest.mark.parametrize("seed", range(30))
def test_official_score_equals_its_definition(seed):
    chance = random.Random(seed)
    gold, others, found = (
        {(s, s + chance.randint(1, 4)) for s in chance.choices(range(10), k=chance.randrange(8))} for _ in range(3)
    )
    tp = sum((s, e) in found or any(a < e and s < b for a, b in found & others) for s, e in gold)
    assert gold_of(gold, others).official(predicted(list(found))).score() == Score(
        tp, len(found - gold - others), len(gold) - tp
    )


def test_seqeval_reads_our_conll_and_agrees(example, model_folder, graphner, tmp_path):
    def tags(folder):
        sentences = next(folder.iterdir()).read_text().split("\n\n")
        return [[line.split()[-1] for line in sentence.splitlines() if "\t" in line] for sentence in sentences]

    gold = example["test"]
    found = graphner_spark.load(model_folder).tag(gold["text"]).to_pylist()
    records = [
        Record(
            id,
            text,
            mentions=[Mention(row["start"], row["end"], row["type"]) for row in found if row["doc_id"] == str(i)],
        )
        for i, (id, text) in enumerate(zip(gold["id"].to_pylist(), gold["text"].to_pylist(), strict=True))
    ]
    write("conll", gold.to_batches(), tmp_path / "gold", 0)
    write("conll", [to_batch(records)], tmp_path / "found", 0)
    theirs = classification_report(tags(tmp_path / "gold"), tags(tmp_path / "found"), output_dict=True)
    ours = graphner("evaluate", tmp_path / "gold", tmp_path / "found", "--json")
    assert 0.5 < ours["strict"]["f1"] < 1
    for name, score in {"micro avg": ours["strict"], **ours["by_type"]}.items():
        assert [score[key] for key in ("precision", "recall", "f1")] == pytest.approx(
            [theirs[name][key] for key in ("precision", "recall", "f1-score")]
        )


def test_the_tasks_own_script_agrees(data, graphner):
    official = graphner("evaluate", data / "bc2gm/test", data / "bc2gm/scorer-check.eval", "--json")["official"]
    assert (official["tp"], official["fp"], official["fn"]) == (5249, 655, 1082)

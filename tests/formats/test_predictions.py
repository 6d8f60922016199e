import pytest

from graphner_spark.errors import InputError
from graphner_spark.formats import InputSettings, predictions, read_corpus, read_predictions

from .samples import ANNOTATED, SPANS, save

EXPECTED = [(id, *span, "Gene") for id, spans in zip("12", SPANS, strict=True) for span in spans]


@pytest.fixture
def predict(tmp_path):
    gold = read_corpus([save(tmp_path / "gold", ANNOTATED["pubtator"])], InputSettings()).documents
    return lambda files, **options: read_predictions([save(tmp_path / "run", files)], gold, InputSettings(**options))


def rows(predicted):
    return sorted(tuple(row.values()) for row in predicted.mentions.to_pylist())


@pytest.mark.parametrize("format", ANNOTATED)
def test_every_annotated_format_lands_on_the_golds_offsets(format, predict):
    predicted = predict(ANNOTATED[format], types=("Gene",))
    assert (rows(predicted), predicted.ids) == (EXPECTED, {"1", "2"})


@pytest.mark.parametrize(
    "text",
    [
        ANNOTATED["bc2gm"]["GENE.eval"],
        ANNOTATED["chemdner"]["a.annotations.txt"],
        ANNOTATED["tsv"]["a.mentions.tsv"].replace("\t", ","),
        "1\tT:3:6\t1\t0.9\n1\tA:0:5\t2\t0.8\n1\tA:14:17\t3\t0.7\n2\tT:3:8\n",
    ],
)
def test_files_with_no_text_of_their_own(text, predict):
    predicted = predict({"run1.txt": text})
    assert (rows(predicted), predicted.ids, predicted.counts) == (EXPECTED, None, {})


def test_what_cannot_be_scored_is_counted(predict):
    predicted = predict({"a.eval": "1|2 4|\n1|2 4|\n1|90 99|\n9|0 1|\n?\n", "ALTGENE.eval": "1|0 1|On\n"})
    assert rows(predicted) == EXPECTED[:1]
    assert predicted.counts[predictions.NOT_IN_GOLD] == predicted.counts["rejected"] == 1
    assert predicted.counts.total() == 4


def test_a_tagger_that_found_nothing(predict):
    assert rows(predict({"a.eval": ""})) == []


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.eval": "PMID:1|2 4|p53\n"}, "share no document; their ids look like 'PMID:1' and '1'"),
        ({"a.txt": "2|t|ab BRCA1\n"}, r"a\.txt, document 2: the text differs.*'abBRCA1' against '𝛼βBRCA1'"),
        ({"1.txt": "On p53."}, "no annotations"),
        ({"a.eval": "one\ntwo\n"}, "2 of 2 records were rejected"),
    ],
)
def test_refusals_name_the_cause(files, message, predict):
    with pytest.raises(InputError, match=message):
        predict(files)

"""The pyspark.ml interface."""

import datetime

import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import SQLTransformer
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder

import graphner_spark
from graphner_spark.cli.demo import EXAMPLES
from graphner_spark.ml import CRFVoter, CRFVoterModel, GraphNER, GraphNERModel, MentionEvaluator
from tests.outputs import jsonl, rows


@pytest.fixture(scope="module")
def frames(spark, example):
    named = {name: table.select(["id", "text", "mentions"]) for name, table in example.items()}
    return {name: spark.createDataFrame(table).withColumnRenamed("mentions", "label") for name, table in named.items()}


def spans(frame):
    return sorted(
        map(tuple, frame.selectExpr("id", "inline(mentions)").select("id", "start", "end", "score").collect())
    )


@pytest.mark.parametrize("graph", [True, False])
def test_transform_and_the_evaluator_equal_the_commands(graphner, frames, model_folder, tmp_path, graph):
    test = EXAMPLES / "test.pubtator"
    graphner("tag", test, "--model", model_folder, "--out", tmp_path, "--graph" if graph else "--no-graph")
    tagged = GraphNERModel.pretrained(model_folder, useGraph=graph).transform(frames["test"].repartition(3))
    assert spans(tagged) == [
        (row["doc_id"], row["start"], row["end"], row["score"]) for row in rows(tmp_path / "mentions")
    ]
    strict = graphner("evaluate", test, tmp_path, "--json")["strict"]
    assert MentionEvaluator().evaluate(tagged) == strict["f1"]
    assert MentionEvaluator().setMetricName("recall").evaluate(tagged) == strict["recall"]


def test_other_columns_are_kept_as_they_are(spark, model_folder):
    values = [Vectors.sparse(3, {1: 2.0}), datetime.datetime(2020, 1, 2, 3), {"a": [1]}, b"\xff"]
    frame = spark.createDataFrame([(*values, "We saw BRCA1."), (None,) * 5], ["v", "when", "a.b", "raw", "the.text"])
    model = GraphNERModel.pretrained(model_folder).setInputCol("the.text").setOutputCol("found").setUseGraph(False)
    tagged = model.transform(frame)
    assert (tagged.drop("found").schema, tagged.drop("found").collect()) == (frame.schema, frame.collect())
    assert [[mention.text for mention in row.found] for row in tagged.collect()] == [["BRCA1"], []]
    for params, message in (({model.inputCol: "when"}, "not text"), ({model.outputCol: "v"}, "already")):
        with pytest.raises(graphner_spark.InputError, match=message):
            model.transform(frame, params)


def test_a_stream_equals_no_graph(spark, model_folder, example, tmp_path):
    texts = example["test"]["text"].to_pylist()
    jsonl(tmp_path / "a.json", texts)
    stream = GraphNERModel.pretrained(model_folder).transform(
        spark.readStream.json(str(tmp_path), "id string, text string")
    )
    stream.writeStream.format("memory").queryName("tagged").trigger(availableNow=True).start().awaitTermination()
    expected = graphner_spark.load(model_folder).tag(texts).select(["doc_id", "start", "end", "score"])
    assert spans(spark.table("tagged")) == sorted(tuple(row.values()) for row in expected.to_pylist())


def test_a_pipeline_is_saved_and_loaded_before_and_after_fitting(graphner, frames, tmp_path):
    stages = [SQLTransformer(statement="select id, label, text as body from __THIS__"), GraphNER(inputCol="body", k=5)]
    Pipeline(stages=stages).save(str(tmp_path / "plan"))
    fitted = Pipeline.load(str(tmp_path / "plan")).fit(frames["train"])
    fitted.stages[-1].setUseGraph(False)
    fitted.write().overwrite().save(str(tmp_path / "fitted"))
    loaded = PipelineModel.load(str(tmp_path / "fitted"))
    assert (loaded.stages[-1].getK(), loaded.stages[-1].uid) == (5, stages[-1].uid)
    assert spans(loaded.transform(frames["test"])) == spans(fitted.transform(frames["test"]))
    assert MentionEvaluator().evaluate(loaded.transform(frames["test"])) > 0.8
    assert "[BRCA1](Gene)" in graphner(
        "tag", "--text", "We saw BRCA1.", "--model", *tmp_path.glob("fitted/*/*/models/*")
    )


def test_cross_validation_chooses_the_better_penalty(frames, tmp_path):
    estimator = GraphNER(useGraph=False)
    grid = ParamGridBuilder().addGrid(estimator.l2, [1e5, 4]).build()
    search = CrossValidator(estimator=estimator, estimatorParamMaps=grid, evaluator=MentionEvaluator(), numFolds=2)
    search.fit(frames["train"]).save(str(tmp_path / "best"))
    chosen = CrossValidatorModel.load(str(tmp_path / "best"))
    assert chosen.avgMetrics[0] < 0.5 < chosen.avgMetrics[1]
    assert chosen.bestModel.tagger.models[0].training["settings"]["crf"]["l2"] == 4


def test_the_voter(frames, tmp_path):
    model = CRFVoter(members=["crf", "crfpp"], useGraph=False, settings="voter.folds = 1").fit(frames["train"])
    model.save(str(tmp_path / "voter"))
    loaded = CRFVoterModel.load(str(tmp_path / "voter"))
    assert list(loaded.tagger.models[0].base.members) == ["crf", "crfpp"]
    assert MentionEvaluator().evaluate(loaded.transform(frames["test"])) > 0.7


@pytest.mark.parametrize(
    ("label", "params", "message"),
    [
        ("'Gene'", {}, "not array<struct"),
        ("label", {"labelCol": "gold"}, "no column 'gold'"),
        ("if(id like '%2', null, label)", {}, "no annotations"),
        ("slice(label, 1, 0)", {}, "no mention to learn from"),
        ("label", {"settings": "crf.l3 = 1"}, "no such setting"),
    ],
)
def test_bad_training_data_gets_a_message(frames, label, params, message):
    with pytest.raises(graphner_spark.InputError, match=message):
        GraphNER(**params).fit(frames["train"].selectExpr("text", f"{label} as label"))

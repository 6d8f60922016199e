"""Bad usage and input get one message, before Spark starts, and harm nothing."""

import subprocess
import sys

import pytest

from graphner_spark.cli.demo import EXAMPLES
from graphner_spark.errors import InputError
from graphner_spark.output import finished_run

TRAIN = EXAMPLES / "train.pubtator"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("tag missing.xml --model MODEL --out out", "missing.xml: there is no such file"),
        ("tag note.txt --model nowhere --out out", "nowhere: cannot open the model"),
        ("tag note.txt --model mine --out out", "it has no model.json"),
        ("tag note.txt --model MODEL --out mine", "mine: the folder is not empty"),
        ("tag note.txt --model MODEL --out note.txt", "this is a file"),
        ("tag note.txt --model MODEL --out note.txt/out", "note.txt/out: cannot be"),
        ("tag note.txt --model MODEL --out out --to excel", "pubtator"),
        ("tag note.txt --model MODEL --out out --encoding klingon", "not an encoding"),
        ("tag note.txt --model MODEL --out out --config typo.toml", "typo.toml: graph.kk: there is no such setting"),
        ("tag note.txt --model MODEL --out out --config range.toml", "range.toml: propagation.alpha"),
        ("tag note.txt --model MODEL --out out --config note.txt", "note.txt: "),
        ("tag note.txt --model MODEL --out out --config none.toml", "none.toml: No such file"),
        ("tag note.txt --model MODEL", "--out"),
        ("tag note.txt --model MODEL --model MODEL --out out", "two of the models are named example"),
        ("tag note.txt --model MODEL --text p53", "take only --model"),
        ("tag note.txt --model MODEL --out out --labelled note.txt", "--labelled takes annotated text"),
        ("train empty.pubtator --model out", "empty.pubtator"),
        ("train note.txt --model out", "note.txt: it has no annotations"),
        ("train TRAIN --model mine", "mine: the folder is not empty"),
        ("train TRAIN --model out --dev TRAIN", "in the training data too"),
        ("train TRAIN --model out --types Protein", "it has Chemical, Gene"),
        ("train TRAIN --model out --rename-type Gene", "OLD=NEW"),
        ("train TRAIN --model out --lexicon none.txt", "none.txt"),
        ("train TRAIN --model out --unlabelled none", "none"),
        ("train TRAIN --model out --config order.toml", "second order"),
        ("evaluate note.txt TRAIN", "cannot be the gold"),
        ("evaluate TRAIN note.txt", "note.txt"),
    ],
)
def test_message(graphner, model_folder, tmp_path, monkeypatch, command, message):
    monkeypatch.setattr("graphner_spark.spark.session.spark_session", lambda *_, **__: pytest.fail("Spark was started"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    contents = {"note.txt": "We saw BRCA1.", "mine/thesis": "x", "empty.pubtator": "", "typo.toml": "[graph]\nkk = 3"}
    contents |= {"range.toml": "[propagation]\nalpha = 2", "order.toml": "[crf]\norder = 2\ntrainer = 'sgd'"}
    for name, content in contents.items():
        (tmp_path / name).write_text(content)
    printed = graphner(*({"MODEL": model_folder, "TRAIN": TRAIN}.get(word, word) for word in command.split()), status=2)
    assert message in printed.splitlines()[-1]
    assert {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*")} == {"mine", *contents}


def test_help_imports_nothing_heavy():
    script = "import sys, graphner_spark.cli; print({'numpy', 'pyarrow', 'pydantic', 'pyspark'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_no_java_gets_the_command_to_run(model_folder, tmp_path):
    command = [sys.executable, "-m", "graphner_spark", "tag", TRAIN, "--model", model_folder, "--out", tmp_path / "out"]
    run = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)
    assert "apt-get install" in run.stderr
    with pytest.raises(InputError, match="not whole"):
        finished_run(str(tmp_path / "out"))
    assert subprocess.run([*command, "--no-graph"], env={"PATH": str(tmp_path)}).returncode == 0  # too small for Spark

"""A format, a feature and a voter member each take one new file and one line elsewhere."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import graphner_spark
from graphner_spark.cli.demo import EXAMPLES

FORMAT = """
from graphner_spark.formats import files
from graphner_spark.formats.base import Format
from graphner_spark.formats.records import Record

def _read(source, settings):
    with files.open_text(source.path, settings.encoding) as lines:
        for number, line in enumerate(lines, 1):
            yield Record(*line.strip().split(" => "), f"line {number}")

ARROWS = Format("arrows", _read, suffixes=(".arrows",))
"""
FEATURE = """
import numpy as np
from graphner_spark.crf.features import template

def long_words(tokens, features):
    features.window.append(np.where(np.diff(tokens.words.offsets) > 8, template("long word"), np.uint64(0)))
"""
MEMBER = """
from graphner_spark.voter.members.base import Member

class Words(Member):
    cased: bool = True

    def train(self, lesson):
        return lesson.fit_crf([self], lesson.crf)

    def __call__(self, tokens, features):
        features.window.append(tokens.words.cased if self.cased else tokens.words.lower)
"""


@pytest.mark.slow
def test_a_copy_of_the_package_with_one_of_each(model_folder, tmp_path):
    package = shutil.copytree(Path(graphner_spark.__file__).parent, tmp_path / "graphner_spark")
    for folder, source, line in (
        ("formats", FORMAT, '"added:ARROWS",'),
        ("crf/features", FEATURE, '"added:long_words",'),
        ("voter/members", MEMBER, '"words": "added:Words",'),
    ):
        (package / folder / "added.py").write_text(source)
        before, start, after = (package / folder / "registry.py").read_text().partition("_LISTED = ")
        (package / folder / "registry.py").write_text(before + start + after.replace("\n", f"\n    {line}\n", 1))

    def graphner(*arguments):
        return subprocess.check_output([sys.executable, "-m", "graphner_spark", *arguments], cwd=tmp_path, text=True)

    (tmp_path / "in.arrows").write_text("a => We saw BRCA1.\nb => And KRAS.")
    (tmp_path / "voter.toml").write_text('[voter]\nmembers = ["crf", "words"]\nfolds = 1\nwords.cased = false')
    graphner("train", EXAMPLES / "train.pubtator", "--model", "voter", "--method", "voter", "--config", "voter.toml")
    assert "2  documents" in graphner("tag", "in.arrows", "--model", "voter", "--out", "out", "--no-graph")
    members = json.loads((tmp_path / "voter/model.json").read_text())["base"]["members"]
    assert members["words"]["extractors"] == {"words": {"cased": False}}
    graphner("train", EXAMPLES / "train.pubtator", "--model", "crf")
    assert (tmp_path / "crf/weights.npz").read_bytes() != (model_folder / "weights.npz").read_bytes()
    assert "[BRCA1](Gene)" in graphner("tag", "--model", model_folder, "--text", "We saw BRCA1.")

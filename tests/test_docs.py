"""The manual: its links lead somewhere, and its commands run, in order, on the example files."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from graphner_spark.cli.demo import EXAMPLES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("graphner_spark/ready/*/README.md")]
# cluster.md's recipes are run by test_cluster.py and test_deploy.py.
RUN = ["README.md", "docs/commands.md", "docs/updates.md", "docs/voter.md", "docs/python.md", "docs/sizing.md"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for path, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)([^)\s]*[.#/][^)\s]*)\)", page.read_text())
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.slow
def test_commands_and_code(spark, graphner, example, tmp_path, monkeypatch):
    # Five variants of each document, as `tune` wants more to hold out.
    train, larger = (EXAMPLES / "train.pubtator").read_text().strip(), tmp_path / "aioner-on-corpus.pubtator"
    variants = (re.sub(r"(\|a\|.*)", rf"\1 Part {n}.", train).replace("example-", f"{n}-") for n in range(5))
    larger.write_text("\n\n".join(variants))
    graphner("convert", larger, "--to", "brat", "--out", tmp_path / "converting")
    shutil.move(tmp_path / "converting/brat", tmp_path / "corpus")
    for source, name in (
        ("test.pubtator", "gold/test.pubtator"),
        ("pubmed.xml", "pubmed/pubmed.xml"),
        ("test.pubtator", "aioner-on-gold.pubtator"),
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(EXAMPLES / source, tmp_path / name)
    rows = example["train"].select(["id", "text", "mentions"]).to_pylist()
    (tmp_path / "labelled.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (tmp_path / "names.txt").write_text("JAK2\nimatinib\n")
    (tmp_path / "space.toml").write_text(blocks("docs/voter.md", "toml")[0])
    for folder in ("conf", "jobs", "graphner_spark"):
        (tmp_path / folder).symlink_to(ROOT / folder)

    monkeypatch.chdir(tmp_path)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for page in RUN:
        for line in "".join(blocks(page, "sh")).replace("python3 bootstrap.py ", "").splitlines():
            if line.startswith("graphner "):  # in this process, which spares each a start of Spark
                graphner(*shlex.split(line, comments=True)[1:])
            elif not line.startswith(("pytest", "pip ")):
                subprocess.run(line, shell=True, check=True, env=environment)
        if code := blocks(page, "python"):
            subprocess.run([sys.executable, "-c", "".join(code)], check=True, env=environment)
        for output in ("out", "mine") if page == "README.md" else ():
            shutil.rmtree(output)
    assert (tmp_path / "compared.html").exists()

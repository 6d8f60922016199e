import gzip
import hashlib
import pickle
import subprocess
import sys

import pytest
from pydantic import ValidationError

from graphner_spark.errors import InputError
from graphner_spark.formats import InputSettings, discover, discovery, read, write

from .samples import ANNOTATED, citation, pubmed, records, save

DEFAULTS = InputSettings()


def mirror(folder):
    data = gzip.compress(pubmed(citation(1)).encode())
    name = "pubmed26n0001.xml.gz"
    others = dict.fromkeys([".DS_Store", "_SUCCESS", "README.txt", "pubmed26n0001_stats.html", ".git/a.txt"], "x")
    return save(folder, {name: data, f"{name}.md5": f"MD5({name})= {hashlib.md5(data).hexdigest()}\n"} | others)


def test_what_else_lies_in_a_mirror_is_passed_over_and_counted(tmp_path):
    inputs = discover([mirror(tmp_path)], DEFAULTS)
    assert inputs.passed_over == {discovery.HIDDEN: 3, discovery.ABOUT: 1, discovery.UNKNOWN: 1, discovery.CHECKSUM: 1}
    assert pickle.loads(pickle.dumps(inputs.sources)) == inputs.sources
    expanded_by_a_shell = sorted(tmp_path.glob("[!.]*"))
    assert records(tmp_path)["id"].to_pylist() == records(*expanded_by_a_shell)["id"].to_pylist() == ["1"]
    assert records(tmp_path, format="pubmed")["id"].to_pylist() == ["1"]


def test_a_checksum_that_is_there_is_verified(tmp_path):
    mirror(tmp_path)
    save(tmp_path, {"pubmed26n0001.xml.gz": gzip.compress(pubmed(citation(2)).encode())})
    with pytest.raises(InputError, match=r"pubmed26n0001\.xml\.gz: its MD5 checksum differs"):
        records(tmp_path / "pubmed26n0001.xml.gz")


@pytest.mark.parametrize(
    ("paths", "ids"),
    [
        ([""], ["a/x", "b/c/y.v1", "b/x", "d[1]/z[2]"]),
        (["*/x.txt"], ["a/x", "b/x"]),
        (["b/x.txt", "a/x.txt", "a/../a/x.txt"], ["b/x", "a/x"]),
        (["**/y*"], ["b/c/y.v1"]),
        (["[ab]"], ["a/x", "b/c/y.v1", "b/x"]),
        (["d[1]/z[2].txt"], ["z[2]"]),
        (["d[1]/*.txt"], ["z[2]"]),
    ],
)
def test_files_folders_and_globs(paths, ids, tmp_path):
    save(tmp_path, dict.fromkeys(["b/x.txt", "a/x.txt", "b/c/y.v1.txt", "d[1]/z[2].txt"], "words"))
    assert records(*(tmp_path / path for path in paths))["id"].to_pylist() == ids


def test_relative_paths_and_uris_name_the_same_file(tmp_path, monkeypatch):
    save(tmp_path, {"a b.txt": "words"})
    monkeypatch.chdir(tmp_path)
    [source] = discover(["a b.txt", (tmp_path / "a b.txt").as_uri()], DEFAULTS).sources
    assert source.path == (tmp_path / "a b.txt").as_posix()


def test_another_file_system(tmp_path):
    documents = records(save(tmp_path, ANNOTATED["brat"]))
    write("brat", documents.to_batches(), "mock:///out/brat", 0)
    for path in "mock:///out/brat/", "mock:///out/*/*.txt":
        assert records(path)["mentions"] == documents["mentions"]


def test_companions_are_found_beside_a_named_file_and_are_not_read_twice(tmp_path):
    save(tmp_path, ANNOTATED["chemdner"])
    for paths in [tmp_path / "a.abstracts.txt"], list(tmp_path.iterdir()):
        assert [len(mentions) for mentions in records(*paths)["mentions"]] == [3, 1]


@pytest.mark.parametrize(
    "text",
    [
        "We gave vitamin B\n",
        "Blood group O",
        "id and text, in prose\n",
        "a|b|c\n",
        "[1] A study.\n",
        "<5% of cells",
        "1\t2\t3\n",
    ],
)
def test_prose_is_not_taken_for_another_format(text, load):
    assert [row["text"] for row in load({"a.txt": text})] == [text]


@pytest.mark.parametrize(
    ("files", "path", "message"),
    [
        ({}, "absent.txt", "absent.txt: there is no such file"),
        ({}, "*.xml", "no file matches"),
        ({}, "", r"nothing to read \(no files"),
        ({"GENE.eval": "1|0 1|a"}, "GENE.eval", "annotations without their text"),
        ({"a.xml": "<project/>"}, "a.xml", "<project> is in no known format"),
        ({"a.pdf": b"%PDF\0"}, "a.pdf", "no known format; name one with --format"),
        ({"a.txt": "words", "pubmed26n0001.xml.gz": ""}, "", "pubmed26n0001.xml.gz: the file is empty"),
        ({"a.txt": "words".encode("utf-16-le")}, "", "--encoding"),
    ],
)
def test_clear_refusals(files, path, message, tmp_path):
    with pytest.raises(InputError, match=message):
        discover([f"{save(tmp_path, files)}/{path}"], DEFAULTS)


def test_bad_settings(tmp_path):
    with pytest.raises(InputError, match=r"no format 'xlsx'; choose from .*pubtator"):
        discover([save(tmp_path, {"a.txt": ""})], InputSettings(format="xlsx"))
    with pytest.raises(ValidationError, match="not an encoding"):
        InputSettings(encoding="rot13")


def test_tiny_files_share_a_batch_and_one_that_vanishes_is_named(tmp_path):
    sources = discover([save(tmp_path, {f"{number}.txt": "words" for number in range(50)})], DEFAULTS).sources
    assert [len(batch) for batch in read(sources, DEFAULTS)] == [50]
    (tmp_path / "7.txt").unlink()
    with pytest.raises(InputError, match=r"7\.txt: cannot be read"):
        list(read(sources, DEFAULTS))


def test_importing_loads_neither_spark_nor_numba():
    code = "import sys, graphner_spark.formats; print({'pyspark', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

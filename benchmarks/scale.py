"""`tag` as the input grows, and a night's update: python -m benchmarks.scale [TABLE...]"""

import gzip
import multiprocessing
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
from isal import igzip

from benchmarks.common import config, data, graphner, process, run_of, show, timed
from benchmarks.formats import bare_lxml
from benchmarks.generated import Generator, write_pubmed
from benchmarks.submitted import start_up, submit

RECORDS, FILES, FIRST_PMID = 30_000, 84, 100_000_000  # a generated file has about 7.4 M tokens
MODES = "--no-graph", "--graph"


def _iterate(path: Path) -> None:
    with gzip.open(path) as file:
        bare_lxml(file, "PubmedArticle")


def lxml(scratch: Path, model: Path) -> None:
    """NLM's own markup, so these are copies of the two real files, under other PMIDs."""
    (scratch / "copies").mkdir()
    for path in data("pubmed").iterdir():
        xml = gzip.decompress(path.read_bytes())
        for copy in range(1, 13):
            renumbered = re.sub(rb'(<PMID Version="\d+">)', rb"\g<1>%02d" % (10 + copy), xml)
            (scratch / f"copies/{copy}-{path.name}").write_bytes(igzip.compress(renumbered, 2))

    def rows() -> Iterator[list[str]]:
        for name, folder in (("The two real files", data("pubmed")), ("Twelve copies of each", scratch / "copies")):
            with ProcessPoolExecutor(2) as pool:
                floor, _ = timed(list, pool.map(_iterate, sorted(folder.iterdir(), key=lambda p: -p.stat().st_size)))
            options = "--model", model, "--out", scratch / "out", "--rebuild"
            plain, graph = (submit("tag", folder, *options, mode).seconds - start_up() for mode in MODES)
            tokens = f"{run_of(scratch / 'out')['counts']['tokens'] / 1e6:.0f} M"
            ready = submit("tag", folder, *options[2:]).seconds - start_up()
            yield [
                name,
                tokens,
                f"{floor:.1f}",
                *(f"{t:.1f} ({t / base:.1f}x)" for t, base in ((plain, floor), (graph, plain), (ready, floor))),
            ]

    headings = [
        "Input",
        "Tokens",
        "Bare lxml",
        "`--no-graph`",
        "`--graph`, and against `--no-graph`",
        "Three ready models",
    ]
    show(f"PubMed XML to Parquet, in seconds less {start_up():.1f} for an empty job", headings, rows())


_generator = cache(Generator)


def _generate(folder: Path, file: int) -> None:
    records = enumerate(_generator().abstracts(file, RECORDS), FIRST_PMID + file * RECORDS)
    write_pubmed(folder / f"pubmed22n{file + 2:04}.xml.gz", [(pmid, *parts) for pmid, parts in records])


def generate(scratch: Path) -> list[Path]:
    """All the real text, and generated files to pass 500 M tokens."""
    if not (scratch / "generated").exists():
        (scratch / "generated").mkdir()
        _generator()  # before the fork, so that it is made once
        with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
            list(pool.map(partial(_generate, scratch / "generated"), range(FILES)))
    return [data("pubmed"), data("unlabelled"), scratch / "generated"]


def growth(scratch: Path, model: Path) -> None:
    large = generate(scratch)
    small = [data("pubmed/pubmed21n1298.xml.gz")]

    def rows() -> Iterator[list[str]]:
        runs = [(small, 2, "--graph"), (large[:2], 2, "--graph"), (large[:2], 1, "--graph"), (large, 1, "--graph")]
        for paths, cores, mode in (*runs, *((large, 2, mode) for mode in MODES)):
            out = scratch / f"store{mode}"
            shutil.rmtree(out, ignore_errors=True)
            done = submit("tag", *paths, "--model", model, "--out", out, mode, cores=cores, gigabytes=8)
            run = run_of(out)
            tokens, size = run["counts"]["tokens"], sum(path.stat().st_size for path in out.rglob("*"))
            yield [
                f"{tokens / 1e6:.0f} M",
                f"{run['graph']['vertices']:,}" if "graph" in run else "no graph",
                str(cores),
                f"{done.seconds:.0f}",
                f"{1e6 * done.seconds / tokens:.2f}",
                f"{done.skew:.1f}",
                *(
                    f"{gigabytes:.2f}"
                    for gigabytes in (done.peak_gb, done.shuffle_bytes / 1e9, done.work_gb, size / 1e9)
                ),
            ]

    headings = ["Tokens", "Vertices", "Cores", "Seconds", "µs a token", "Slowest task / median"]
    show("In 8 GB, start-up included", [*headings, "Memory, GB", "Shuffle", "Peak disk", "Output"], rows())
    print(f"\n{graphner('tag', *large, '--model', model, '--dry-run')}")


def update(scratch: Path, model: Path) -> None:
    """A two-hundredth of the store: a third new, a third with new text, a third with the same text, and deletions."""
    large, generator, random = generate(scratch), _generator(), np.random.default_rng(0)
    third = 4500
    pmids = FIRST_PMID + RECORDS + random.choice((FILES - 1) * RECORDS, third + 100, replace=False)
    changed = zip(
        [*pmids[:third], *range(2 * FIRST_PMID, 2 * FIRST_PMID + third)],
        generator.abstracts(1000, 2 * third),
        strict=True,
    )
    records = [*changed, *enumerate(generator.abstracts(0, RECORDS)[:third], FIRST_PMID)]
    (scratch / "night").mkdir(exist_ok=True)
    write_pubmed(
        scratch / f"night/pubmed22n{FILES + 2:04}.xml.gz", [(n, *parts) for n, parts in records], pmids[third:].tolist()
    )

    def through_spark(*arguments: object) -> float:
        return submit("tag", *arguments).seconds

    def through_command(*arguments: object) -> float:
        return process("graphner", "tag", *arguments)[0]

    def rows() -> Iterator[list[str]]:
        for mode in MODES:
            store, options = scratch / f"store{mode}", ["--model", model, mode, "--out"]
            if not store.exists():
                through_spark(*large, *options, store)
            for name, run in (("spark-submit", through_spark), ("graphner", through_command)):
                shutil.rmtree(scratch / "out", ignore_errors=True)
                alone = run(scratch / "night", *options, scratch / "out")
                times = run_of(store)["counts"]["tokens"] / run_of(scratch / "out")["counts"]["tokens"]
                shutil.rmtree(scratch / "out")
                shutil.copytree(store, scratch / "out")
                added, again = (run(*large, scratch / "night", *options, scratch / "out") for _ in range(2))
                yield [
                    f"`{name}`",
                    f"`{mode}`",
                    f"{times:.0f}",
                    f"{alone:.1f}",
                    f"{added:.1f}",
                    f"{added / alone:.1f}",
                    f"{again:.1f}",
                ]

    headings = ["Through", "Option", "Store / file", "The file alone", "Added to the store", "Ratio", "Nothing new"]
    show("One update file, in seconds, start-up included", headings, rows())


def main(scratch: Path, tables: list[str]) -> None:
    if not (model := scratch / "model").exists():
        graphner("train", data("bc2gm/train"), "--model", model)
    submit(
        "tag",
        data("bc2gm/test"),
        "--model",
        model,
        "--out",
        scratch / "out",
        "--rebuild",
        *config(scratch, "graph.max_vertices = 1000"),
    )
    for table in tables or ["lxml", "growth", "update"]:
        {run.__name__: run for run in (lxml, growth, update)}[table](scratch, model)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), sys.argv[1:])

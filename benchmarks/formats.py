"""Every reader and writer beside a peer or a floor, in one process on one core.

    GRAPHNER_DATA=... python -m benchmarks.formats

Times are the least processor time of a few runs, with the files in the page cache.
"""

import csv
import gzip
import io
import json
import multiprocessing
import re
import shutil
import tarfile
import tempfile
import textwrap
import time
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from xml.sax.saxutils import escape

import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
from isal import igzip
from lxml import etree

from benchmarks.common import data, show
from graphner_spark.formats import READERS, WRITERS, InputSettings, discover, read, read_corpus, write

SETTINGS = InputSettings()
Peer = tuple[str, Callable[[Path], object]]


def seconds(work: Callable[..., object], *arguments: object, runs: int = 3) -> float:
    times = []
    for _ in range(runs):
        start = time.process_time()
        work(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def ours(path: Path) -> None:
    exhaust(read(discover([str(path)], SETTINGS).sources, SETTINGS))


def exhaust(items: Iterable[object]) -> None:
    deque(items, 0)


def bare_lxml(file: object, tag: str) -> None:
    for _, element in etree.iterparse(file, tag=tag):
        element.clear()


def save(format: str, documents: pa.Table, folder: Path) -> None:
    """The documents in a format, by our writer where there is one."""
    folder.mkdir()
    if format in WRITERS:
        write(format, documents.to_batches(), str(folder), 0)
        return
    table = documents.select(["id", "text"])
    rows = [(row["id"], *row["text"].split("\n", 1)) for row in table.to_pylist()]
    articles = {
        f"{id}.xml": f'<article><front><article-meta><article-id pub-id-type="pmc">{id}</article-id><title-group>'
        f"<article-title>{escape(title)}</article-title></title-group></article-meta></front>"
        f"<body><sec><p>{escape(rest)}</p></sec></body></article>"
        for id, title, rest in rows
    }
    if format == "parquet":
        pq.write_table(table, folder / "a.parquet")
    elif format == "csv":
        pyarrow.csv.write_csv(table, folder / "a.csv")
    elif format == "json":
        (folder / "a.json").write_text(json.dumps(table.to_pylist()))
    elif format == "text":
        for id, title, rest in rows:
            (folder / f"{id}.txt").write_text(f"{title}\n{rest}", "utf-8")
    elif format == "medline":
        wrap = textwrap.TextWrapper(82, subsequent_indent=" " * 6, break_on_hyphens=False).fill
        citations = (f"PMID- {id}\nTI  - {title}\nAB  - {wrap(rest)}\n\n" for id, title, rest in rows)
        (folder / "a.nbib").write_text("".join(citations), "utf-8")
    elif format == "pubmed":
        citations = (
            f"<PubmedArticle><MedlineCitation><PMID>{id}</PMID><Article><ArticleTitle>{escape(title)}</ArticleTitle>"
            f"<Abstract><AbstractText>{escape(rest)}</AbstractText></Abstract></Article></MedlineCitation></PubmedArticle>"
            for id, title, rest in rows
        )
        (folder / "a.xml").write_text(f"<PubmedArticleSet>{''.join(citations)}</PubmedArticleSet>", "utf-8")
    elif format == "jats":
        (folder / "a.xml").write_text(f"<pmc-articleset>{''.join(articles.values())}</pmc-articleset>", "utf-8")
    else:
        with tarfile.open(folder / "a.tar", "w") as archive:
            for name, xml in articles.items():
                member = tarfile.TarInfo(name)
                member.size = len(xml.encode())
                archive.addfile(member, io.BytesIO(xml.encode()))


def reading_peers() -> dict[str, Peer]:
    """What each takes for one file. A floor parses the syntax and checks no offset."""
    from bioc import biocjson, biocxml, brat, pubtator

    def with_text(parse: Callable[[str], object]) -> Callable[[Path], object]:
        return lambda path: parse(path.read_text("utf-8"))

    def untar(path: Path) -> None:
        with tarfile.open(path, "r|") as archive:
            exhaust(etree.parse(archive.extractfile(member)) for member in archive)

    def standoff(path: Path) -> object:
        return (brat.loads_ann if path.suffix == ".ann" else str)(path.read_text("utf-8"))

    multiline = pyarrow.csv.ParseOptions(newlines_in_values=True)
    cells: Peer = "floor: `str.split` into cells", with_text(lambda text: [row.split("\t") for row in text.split("\n")])
    return dict.fromkeys(READERS, cells) | {
        "bioc-json": ("bioc", with_text(biocjson.loads)),
        "bioc-xml": ("bioc", with_text(biocxml.loads)),
        "brat": ("bioc", standoff),
        "pubtator": ("bioc", with_text(pubtator.loads)),
        "csv": ("floor: `pyarrow.csv`", lambda path: pyarrow.csv.read_csv(path, parse_options=multiline)),
        "jsonl": ("floor: `pyarrow.json`", pyarrow.json.read_json),
        "json": ("floor: `json`", with_text(json.loads)),
        "parquet": ("floor: `pyarrow.parquet`", pq.read_table),
        "pubmed": ("floor: lxml", lambda path: bare_lxml(path, "PubmedArticle")),
        "jats": ("floor: lxml", lambda path: bare_lxml(path, "article")),
        "jats-tar": ("floor: tarfile and lxml", untar),
        "text": ("floor: `read_text`", with_text(str)),
        "tsv": ("floor: `csv`", with_text(lambda text: list(csv.reader(io.StringIO(text), csv.excel_tab)))),
    }


def reader_row(format: str, peer: Peer, documents: pa.Table, scratch: Path) -> list[str]:
    small, large = scratch / f"{format}-small", scratch / format
    tenth = documents.slice(0, len(documents) // 10)
    save(format, tenth, small)
    save(format, documents, large)
    taken = seconds(ours, large)
    theirs = seconds(lambda: exhaust(map(peer[1], large.iterdir())), runs=2)
    size, small_size = (sum(path.stat().st_size for path in folder.iterdir()) for folder in (large, small))
    # Ten reads of the small input last as long as one of the large, so noise meets both alike.
    each_small = seconds(lambda: exhaust(map(ours, [small] * 10))) / 10
    growth = taken / each_small * 10 * small_size / size
    return [
        format,
        f"{len(documents) / taken:,.0f}",
        f"{size / taken / 1e6:.0f}",
        peer[0],
        f"{taken / theirs:.2f}",
        f"{growth:.1f}",
    ]


def writer_row(format: str, documents: pa.Table, scratch: Path) -> list[str]:
    from bioc import biocjson, biocxml

    taken = seconds(write, format, documents.to_batches(), str(scratch / format), 0)
    if library := {"bioc-json": biocjson, "bioc-xml": biocxml}.get(format):
        collection = library.loads(next((scratch / format).iterdir()).read_text("utf-8"))
        peer, theirs = "bioc, from its own objects", seconds(library.dumps, collection, runs=2)
    else:
        rows = documents.select(["id", "text", "mentions"])
        peer, theirs = "floor: `json.dumps` of the rows", seconds(lambda: json.dumps(rows.to_pylist()))
    return [format, f"{len(documents) / taken:,.0f}", peer, f"{taken / theirs:.2f}"]


def pubmed_row(path: Path) -> list[str]:
    import pubmed_parser

    taken = seconds(ours, path)
    others = (
        seconds(lambda: exhaust(pubmed_parser.parse_medline_xml(str(path))), runs=1),
        seconds(lambda: bare_lxml(gzip.open(path), "PubmedArticle"), runs=2),  # noqa: SIM115
        seconds(lambda: bare_lxml(igzip.open(path), "PubmedArticle"), runs=2),
    )
    return [path.name, f"{taken:.2f} s", *(f"{other:.2f} s ({other / taken:.1f}x)" for other in others)]


def peak_megabytes(path: Path) -> float:
    """Of a fresh process. Linux's own figure, because getrusage's is inherited from the parent."""
    ours(path)
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def memory_row(path: Path, scratch: Path) -> list[str]:
    """A file of one format at one and ten times its size."""
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    opening = content.find(b"<PubmedArticle>") if ".xml" in path.name else 0
    closing = content.rfind(b"</PubmedArticleSet>") if opening else len(content)
    cells = []
    for copies in 1, 10:
        copy = scratch / f"copies{''.join(path.suffixes).removesuffix('.gz')}.gz"
        with igzip.open(copy, "wb", 1) as file:
            file.writelines([content[:opening], *[content[opening:closing]] * copies, content[closing:]])
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            cells.append(f"{pool.apply(peak_megabytes, [copy]):.0f} MB for {copies * len(content) / 1e6:,.0f} MB")
    return [discover([str(copy)], SETTINGS).sources[0].format, *cells]


def main() -> None:
    pa.set_cpu_count(1)
    documents = read_corpus([str(data("chemdner"))], SETTINGS).documents
    releases = sorted(data("pubmed").glob("*.xml.gz"))
    scratch = Path(tempfile.mkdtemp())
    try:
        show(
            "PubMed XML, gzipped",
            ["File", "graphner", "pubmed_parser", "bare lxml with gzip", "bare lxml with isal"],
            map(pubmed_row, releases),
        )
        show(
            f"Reading the {len(documents):,} CHEMDNER abstracts, with their mentions where a writer made the file",
            ["Format", "Documents/s", "MB/s", "Beside", "Our time / its time", "Time for 10x the input"],
            (reader_row(format, peer, documents, scratch) for format, peer in reading_peers().items()),
        )
        show(
            "Writing them",
            ["Format", "Documents/s", "Beside", "Our time / its time"],
            (writer_row(format, documents, scratch) for format in WRITERS),
        )
        if Path("/proc/self/status").exists():
            paths = [releases[0], *(next((scratch / format).iterdir()) for format in ("jsonl", "pubtator", "conll"))]
            show(
                "Peak memory of the process, by uncompressed size of the file",
                ["Format", "1x", "10x"],
                (memory_row(path, scratch) for path in paths),
            )
    finally:
        shutil.rmtree(scratch)


if __name__ == "__main__":
    main()

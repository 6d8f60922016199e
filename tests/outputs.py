"""Making inputs and reading outputs."""

import gzip
import json

import pyarrow.parquet as pq


def rows(folder):
    table = pq.read_table(folder)
    return table.sort_by([(name, "ascending") for name in table.column_names[:3]]).to_pylist()


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def jsonl(path, texts):
    path.write_text("".join(json.dumps({"id": str(i), "text": text}) + "\n" for i, text in enumerate(texts)))
    return path


def pubmed(path, *records, deleted=()):
    articles = "".join(
        f'<PubmedArticle><MedlineCitation><PMID Version="1">{pmid}</PMID><Article><ArticleTitle>{title}</ArticleTitle>'
        f"<Abstract><AbstractText>{abstract}</AbstractText></Abstract></Article></MedlineCitation></PubmedArticle>"
        for pmid, title, abstract in records
    )
    deletions = "".join(f'<DeleteCitation><PMID Version="1">{pmid}</PMID></DeleteCitation>' for pmid in deleted)
    path.write_bytes(gzip.compress(f"<PubmedArticleSet>{articles}{deletions}</PubmedArticleSet>".encode()))

"""One small corpus, spelt in every format. The sentences are made up and model-labelled."""

import io
import json
import tarfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from graphner_spark.formats import RECORDS, InputSettings, discover, read

TITLE, ABSTRACT, OTHER = "On p53.", "TNF-α induces IL6", "𝛼β BRCA1"
TEXTS = [f"{TITLE}\n{ABSTRACT}", OTHER]
MENTIONS = [["p53", "TNF-α", "IL6"], ["BRCA1"]]
SPANS = [[(3, 6), (8, 13), (22, 25)], [(3, 8)]]


def citation(pmid, title="T.", abstract="", version=1, after=""):
    return (
        f'<PubmedArticle>\n<MedlineCitation><PMID Version="{version}">{pmid}</PMID>\n<Article><Journal><JournalIssue>'
        f"<PubDate><Year>2001</Year></PubDate></JournalIssue></Journal>\n<ArticleTitle>{title}</ArticleTitle>"
        f"<Abstract>{abstract}</Abstract>\n<AuthorList><Author><LastName>Ng</LastName></Author></AuthorList>"
        f"<Language>eng</Language></Article>{after}</MedlineCitation>\n<PubmedData/></PubmedArticle>\n"
    )


def pubmed(*records):
    return f'<?xml version="1.0"?>\n<PubmedArticleSet>\n{"".join(records)}</PubmedArticleSet>\n'


def article(number, title="T.", body="", meta="", after=""):
    return (
        '<article xmlns:xlink="http://www.w3.org/1999/xlink" xmlns:mml="http://www.w3.org/1998/Math/MathML">\n'
        f'<front><article-meta><article-id pub-id-type="pmc">{number}</article-id>\n<title-group><article-title>'
        f"{title}</article-title></title-group>{meta}</article-meta></front>\n<body>{body}</body>{after}</article>\n"
    )


def archive(members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


def parquet(table, **options):
    data = io.BytesIO()
    pq.write_table(pa.table(table), data, **options)
    return data.getvalue()


def jsonl(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _passage(offset, text, *mentions):
    annotations = [
        {"infons": {"type": "Gene"}, "text": name, "locations": [{"offset": at, "length": len(name)}]}
        for at, name in mentions
    ]
    return {"offset": offset, "text": text, "annotations": annotations}


def _passage_xml(offset, text, *mentions):
    annotations = "".join(
        f'<annotation><infon key="type">Gene</infon><location offset="{at}" length="{len(name)}"/>'
        f"<text>{name}</text></annotation>\n"
        for at, name in mentions
    )
    return f"<passage><offset>{offset}</offset><text>{text}</text>\n{annotations}</passage>"


_PASSAGES = {
    "1": [(0, TITLE, (3, "p53")), (100, ABSTRACT, (100, "TNF-α"), (114, "IL6"))],
    "2": [(0, OTHER, (3, "BRCA1"))],
}
_BIOC_JSON = [{"id": id, "passages": [_passage(*part) for part in parts]} for id, parts in _PASSAGES.items()]
_BIOC_XML = "".join(
    f"<document><id>{id}</id>\n{''.join(_passage_xml(*part) for part in parts)}</document>\n"
    for id, parts in _PASSAGES.items()
)
_ROWS = [
    {"id": id, "text": text, "mentions": [{"start": start, "end": end, "type": "Gene"} for start, end in spans]}
    for id, text, spans in zip("12", TEXTS, SPANS, strict=True)
]
_ARTICLES = [article(1, TITLE, f"<p>{ABSTRACT}</p>"), article(2, OTHER)]

# format -> file name -> content
ANNOTATED = {
    "pubtator": {
        "a.txt": f"1|t|{TITLE}\n1|a|{ABSTRACT}\n1\t3\t6\tp53\tGene\n1\t8\t13\tTNF-α\tGene\n1\t22\t25\tIL6\tGene\n\n"
        f"2|t|{OTHER}\n2|a|\n2\t3\t8\tBRCA1\tGene\n"
    },
    "bc2gm": {
        "a.in": f"1 {TITLE} {ABSTRACT}\n2 {OTHER}\n",
        "GENE.eval": "1|2 4|p53\n1|6 10|TNF-α\n1|18 20|IL6\n2|2 6|BRCA1\n",
    },
    "chemdner": {
        "a.abstracts.txt": f"1\t{TITLE}\t{ABSTRACT}\n2\t{OTHER}\t\n",
        "a.annotations.txt": "2\tT\t3\t8\tBRCA1\tX\n1\tA\t14\t17\tIL6\tX\n1\tA\t0\t5\tTNF-α\tX\n1\tT\t3\t6\tp53\tY\n",
    },
    "conll": {
        "a.txt": "-DOCSTART-\tO\n\nOn\tO\np53\tB\n.\tO\n\nTNF-α\tB\ninduces\tO\nIL6\tB\n\n"
        "-DOCSTART-\tO\n\n𝛼β\tO\nBRCA1\tB\n"
    },
    "brat": {
        "1.txt": TEXTS[0],
        "1.ann": "T1\tGene 3 6\tp53\nT2\tGene 8 13\tTNF-α\nT3\tGene 22 25\tIL6\n",
        "2.txt": OTHER,
        "2.a1": "T1\tGene 3 8\tBRCA1\n",
    },
    "bioc-xml": {"a.xml": f"<collection>\n{_BIOC_XML}</collection>\n"},
    "bioc-json": {"a.json": json.dumps({"source": "", "documents": _BIOC_JSON}, indent=1, ensure_ascii=False)},
    "jsonl": {"a.jsonl": jsonl(*_ROWS)},
    "json": {"a.json": json.dumps(_ROWS, indent=1, ensure_ascii=False)},
    "parquet": {"a.parquet": parquet(pa.Table.from_pylist(_ROWS))},
    "tsv": {
        "a.documents.tsv": f'id\ttext\n1\t"{TITLE} {ABSTRACT}"\n2\t{OTHER}\n',
        "a.mentions.tsv": "doc_id\tstart\tend\n1\t3\t6\n1\t8\t13\n1\t22\t25\n2\t3\t8\n",
    },
}
PLAIN = {
    "pubmed": {"a.xml": pubmed(citation(1, TITLE, f"<AbstractText>{ABSTRACT}</AbstractText>"), citation(2, OTHER))},
    "medline": {"a.txt": f"PMID- 1\nTI  - {TITLE}\nAB  - TNF-α \n      induces IL6\n\nPMID- 2\nTI  - {OTHER}\n"},
    "jats": {"a.nxml": _ARTICLES[0], "b.xml": _ARTICLES[1]},
    "jats-tar": {"a.tar": archive({"x/a.xml": _ARTICLES[0], "x/b.nxml": _ARTICLES[1]})},
    "csv": {"a.csv": f'id,year,text\n1,2001,"{TEXTS[0]}"\n2,2002,{OTHER}\n'},
    "text": {"1.txt": TEXTS[0], "2.txt": OTHER},
}
SAMPLES = ANNOTATED | PLAIN
BINARY = ("parquet", "jats-tar")


def save(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(folder)


def records(*paths, **options):
    """Every row that reading gives, before ids are resolved."""
    settings = InputSettings(**options)
    return pa.Table.from_batches(read(discover(list(map(str, paths)), settings).sources, settings), RECORDS)


def surfaces(row):
    return [row["text"][mention["start"] : mention["end"]] for mention in row["mentions"]]

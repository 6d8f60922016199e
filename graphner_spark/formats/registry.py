"""Every format. To add one, write its module and give it a line here."""

from graphner_spark.errors import InputError
from graphner_spark.formats import (
    bc2gm,
    bioc_json,
    bioc_xml,
    brat,
    chemdner,
    conll,
    delimited,
    jats,
    jsonl,
    medline,
    parquet,
    plain,
    pubmed,
    pubtator,
    tar,
    tsv,
)
from graphner_spark.formats.base import Format

# A file is offered to each in turn, so the surest signs come first.
_ALL = (
    brat.BRAT,
    brat.BRAT_SPANS,
    parquet.PARQUET,
    tar.TAR,
    pubmed.PUBMED,
    jats.JATS,
    bioc_xml.BIOC_XML,
    bioc_json.BIOC_JSON,
    jsonl.JSONL,
    jsonl.JSON,
    medline.MEDLINE,
    pubtator.PUBTATOR,
    tsv.TSV_MENTIONS,
    tsv.TSV,
    delimited.CSV,
    bc2gm.GENE_EVAL,
    bc2gm.BC2GM,
    chemdner.CHEMDNER_SPANS,
    conll.CONLL,
    chemdner.CHEMDNER,
    plain.TEXT,
)

FORMATS = {format.name: format for format in _ALL}
READERS = tuple(sorted(format.name for format in _ALL if format.read))
WRITERS = tuple(sorted(format.name for format in _ALL if format.write))


def format_named(name: str, choices: tuple[str, ...] = tuple(FORMATS)) -> Format:
    if name.lower() not in choices:
        raise InputError(f"there is no format {name!r}; choose from {', '.join(sorted(choices))}")
    return FORMATS[name.lower()]

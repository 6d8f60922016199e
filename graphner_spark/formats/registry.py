"""Every format. To add one, write its module and give it a line here."""

from pkgutil import resolve_name

from graphner_spark.errors import InputError
from graphner_spark.formats.base import Format

# A file is offered to each in turn, so the surest signs come first.
_LISTED = (
    "brat:BRAT",
    "brat:BRAT_SPANS",
    "parquet:PARQUET",
    "tar:TAR",
    "pubmed:PUBMED",
    "jats:JATS",
    "bioc_xml:BIOC_XML",
    "bioc_json:BIOC_JSON",
    "jsonl:JSONL",
    "jsonl:JSON",
    "medline:MEDLINE",
    "pubtator:PUBTATOR",
    "tsv:TSV_MENTIONS",
    "tsv:TSV",
    "delimited:CSV",
    "bc2gm:GENE_EVAL",
    "bc2gm:BC2GM",
    "chemdner:CHEMDNER_SPANS",
    "conll:CONLL",
    "chemdner:CHEMDNER",
    "plain:TEXT",
)

_ALL: list[Format] = [resolve_name(f"graphner_spark.formats.{name}") for name in _LISTED]
FORMATS = {format.name: format for format in _ALL}
READERS = tuple(sorted(format.name for format in _ALL if format.read))
WRITERS = tuple(sorted(format.name for format in _ALL if format.write))


def format_named(name: str, choices: tuple[str, ...] = tuple(FORMATS)) -> Format:
    if name.lower() not in choices:
        raise InputError(f"there is no format {name!r}; choose from {', '.join(sorted(choices))}")
    return FORMATS[name.lower()]

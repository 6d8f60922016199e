"""`tag --text`: one text, with its mentions marked."""

import sys

from rich.console import Console
from rich.text import Text

from graphner_spark.errors import InputError
from graphner_spark.formats.files import wrong_encoding
from graphner_spark.formats.settings import InputSettings
from graphner_spark.model.mentions import pieces
from graphner_spark.model.tagger import Tagger
from graphner_spark.settings import Settings, with_values

_COLOURS = ("green", "cyan", "magenta", "yellow", "blue", "red")
_CONTROLS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)], " ")  # a terminal would obey them


def standard_input(encoding: str | None) -> str:
    if sys.stdin.isatty():
        raise InputError('name the INPUT files, or give --text "..." or standard input')
    settings: InputSettings = with_values(Settings(), {"input.encoding": encoding}).input
    data = sys.stdin.buffer.read((settings.max_record_mb << 20) + 1)
    settings.check_size(len(data), "standard input", "its text")
    try:
        return data.decode(settings.encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise wrong_encoding("standard input", settings.encoding) from None


def print_mentions(text: str, tagger: Tagger) -> None:
    """The text with [mention](Type) marks, coloured on a terminal, then a line for each mention."""
    try:
        mentions = tagger.tag([text]).to_pylist()
    except UnicodeError:
        raise InputError("--text: this is not UTF-8 text") from None
    shown, marked = text.translate(_CONTROLS).rstrip(), Text()
    for piece, mention in pieces(f"{shown}\n", mentions):
        if mention:
            colour = _COLOURS[tagger.types.index(mention["type"]) % len(_COLOURS)]
            marked.append(f"[{piece}]", f"bold {colour}").append(f"({mention['type']})", colour)
        else:
            marked.append(piece)
    if sys.stdout.isatty():
        Console(soft_wrap=True).print(marked)
    else:
        print(marked.plain)
    for row in mentions:
        print(f"{row['start']}\t{row['end']}\t{row['type']}\t{row['score']:.2f}\t{shown[row['start'] : row['end']]}")

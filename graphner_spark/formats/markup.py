"""What the XML formats share: safe streaming, and the text of an element."""

import html.entities
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, TypeAlias

from lxml import etree

from graphner_spark.errors import InputError
from graphner_spark.formats import files
from graphner_spark.formats.base import SAFE_XML
from graphner_spark.formats.settings import InputSettings

Element: TypeAlias = etree._Element

UNEXPANDED = "XML entity left unexpanded"

_MATHML = "{http://www.w3.org/1998/Math/MathML}"
_MATH = (f"{_MATHML}math", "math")
# Second renderings of a formula, and descriptions of images.
_UNSEEN = {"tex-math", "alt-text", "long-desc", f"{_MATHML}annotation", f"{_MATHML}annotation-xml"}


def chunks(stream: IO[bytes]) -> Iterator[bytes]:
    # Small enough that the tree stays in the processor's cache.
    return iter(partial(stream.read, 1 << 18), b"")


def wrong_root(path: str, root: str, roots: tuple[str, ...]) -> InputError:
    held = "a JATS article, with" if root == "article" else "XML with"
    return InputError(f"{path}: it holds {held} the root <{root}>, where <{roots[0]}> was expected")


def elements(
    data: Iterable[bytes], roots: tuple[str, ...], tags: tuple[str, ...], path: str, settings: InputSettings
) -> Iterator[Element]:
    """Each element with one of `tags`, whole. It is freed when the next one is asked for."""
    parser = etree.XMLPullParser(
        ["end"],
        tag=tags,
        encoding=None if settings.encoding == "utf-8" else "utf-8",  # open_bytes has transcoded any other
        remove_comments=True,
        remove_pis=True,
        **SAFE_XML,
    )
    count = size = 0
    try:
        for chunk in data:
            size += len(chunk)
            settings.check_size(size, path, f"record {count + 1}")
            parser.feed(chunk if count or size > len(chunk) else chunk.lstrip())
            # With entities left unresolved, lxml only logs an undefined one, though libxml2 has stopped at it.
            for fault in parser.feed_error_log.filter_from_fatals():
                raise etree.XMLSyntaxError(fault.message, fault.type, fault.line, fault.column)
            for _, element in parser.read_events():
                count, size = count + 1, 0
                yield element
                element.clear()
                while (previous := element.getprevious()) is not None and element.getparent() is not None:
                    element.getparent().remove(previous)
        root = parser.close()
    except etree.XMLSyntaxError as error:
        if error.code == etree.ErrorTypes.ERR_INVALID_ENCODING:
            raise files.wrong_encoding(path, settings.encoding) from error
        cause = error.msg.partition(", line ")[0].strip()
        raise InputError(
            f"{path}, record {count + 1}: the XML is truncated, broken or past a limit ({cause})"
        ) from error
    if root.tag not in roots:
        raise wrong_root(path, root.tag, roots)


def text_of(element: Element | None, notes: list[str]) -> str:
    """An element's text without its inline markup or layout."""
    return "" if element is None else unwrap(raw_text_of(element, notes))


def raw_text_of(element: Element, notes: list[str]) -> str:
    if not len(element):
        return element.text or ""
    pieces = [element.text or ""]
    for child in element:
        add_inline(child, pieces, notes)
    return "".join(pieces)


def add_inline(element: Element, pieces: list[str], notes: list[str]) -> None:
    """Append the text of an element that stands within a line, and the text after it."""
    tag = element.tag
    if tag is etree.Entity:
        # The character entities of NLM's DTDs are those of HTML, so no DTD is needed for them.
        character = html.entities.html5.get(f"{element.name};")
        pieces.append(character or element.text)
        if not character:
            notes.append(UNEXPANDED)
    elif tag in ("break", "br"):
        pieces.append(" ")
    elif tag not in _UNSEEN:
        text = raw_text_of(element, notes)
        if tag in _MATH:  # white space between MathML's elements means nothing
            text = "".join(text.split())
        elif text and pieces and pieces[-1][-1:].isalnum() and _is_citation(element):
            text = f" {text}"  # a superscript citation would turn BRCA1 into BRCA112
        if text:
            pieces.append(text)
    if element.tail:
        pieces.append(element.tail)


def _is_citation(element: Element) -> bool:
    link = element[0] if element.tag == "sup" and len(element) and not element.text else element
    return link.tag == "xref" and link.get("ref-type") == "bibr"


def unwrap(text: str) -> str:
    if "\n" in text:
        text = " ".join(filter(None, [line.strip(" \t\r") for line in text.split("\n")]))
    return text.strip(" \t\r")

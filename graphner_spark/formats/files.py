"""All access to file systems. A path is an absolute local path or a URI."""

import gzip
import hashlib
import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import BinaryIO, NamedTuple, cast
from urllib.parse import unquote

import pyarrow as pa
from isal import igzip, isal_zlib
from pyarrow import fs

from graphner_spark.errors import InputError

_URI = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+://[^/]*)/?(.*)", re.DOTALL)
_ARROW_SCHEMES = ("s3://", "gs://", "mock://")
_LOCAL = fs.LocalFileSystem()
_DAMAGE = (EOFError, gzip.BadGzipFile, cast(type[Exception], isal_zlib.error))
Mounter = Callable[[str], fs.FileSystem]  # of a scheme://authority
_other_schemes: Mounter | None = None
_watched: list[pa.NativeFile] | None = None


class Entry(NamedTuple):
    path: str
    size: int
    modified: int | None = None  # nanoseconds


def normalise(path: str) -> str:
    """The spelling of a path that means the same on every executor."""
    if path.startswith("file:/"):
        path = unquote(re.sub(r"^file:(//[^/]*)?", "", path))
    path = re.sub(r"^([a-z][a-z0-9+.-]+):/(?!/)", r"\1:///", path)  # Hadoop's short form, as in hdfs:/data
    if _URI.match(path):
        return path.rstrip("/")
    return os.path.abspath(os.path.expanduser(path)).replace(os.sep, "/")


def is_remote(path: str) -> bool:
    return _URI.match(path) is not None


def mount_with(opener: Mounter | None) -> Mounter | None:
    """Have `opener` serve the schemes that are not left to pyarrow. Returns the one that did."""
    global _other_schemes
    before, _other_schemes = _other_schemes, opener
    _mount.cache_clear()
    return before


@cache
def _mount(root: str) -> tuple[fs.FileSystem, str]:
    if _other_schemes and not root.startswith(_ARROW_SCHEMES):
        return _other_schemes(root), "/"
    return fs.FileSystem.from_uri(root + "/")


def locate(path: str) -> tuple[fs.FileSystem, str]:
    if uri := _URI.match(path):
        system, base = _mount(uri[1])
        return system, f"{base.rstrip('/')}/{uri[2]}" if base else uri[2]
    return _LOCAL, path


@contextmanager
def _blame(path: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"{path}: the file is truncated or damaged ({error})") from error
    except UnicodeError as error:
        raise wrong_encoding(path, getattr(error, "encoding", "the given encoding")) from error
    except (OSError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(f"{path}: cannot be read ({error})") from error


def wrong_encoding(path: str, encoding: str) -> InputError:
    return InputError(f"{path}: this is not {encoding} text; name its encoding with --encoding, as in cp1252 or utf-16")


def info(path: str) -> fs.FileInfo:
    with _blame(path):
        system, inner = locate(path)
        return system.get_file_info(inner)


def list_folder(folder: str, *, recursive: bool = False) -> tuple[list[Entry], list[str]]:
    """The files and subfolders of a folder, sorted. A link to nothing is a file, so that reading it fails by name."""
    with _blame(folder):
        system, inner = locate(folder or "/")
        found = system.get_file_info(fs.FileSelector(inner, recursive=recursive, allow_not_found=True))
    skip = len(inner.rstrip("/"))
    entries, subfolders = [], []
    for item in found:
        path, type = f"{folder.rstrip('/')}/{item.path[skip:].lstrip('/')}", item.type
        if type == fs.FileType.Directory:
            subfolders.append(path)
        elif type != fs.FileType.Unknown:
            entries.append(Entry(path, item.size or 0, item.mtime_ns))
    return sorted(entries), sorted(subfolders)


def files_below(folder: str) -> list[Entry]:
    return list_folder(folder, recursive=True)[0]


def is_gzipped(raw: pa.NativeFile) -> bool:
    magic = raw.read(2)
    raw.seek(0)
    return magic == b"\x1f\x8b"


@contextmanager
def open_raw(path: str) -> Iterator[pa.NativeFile]:
    """The file as stored, seekable. A failure inside the block becomes an InputError that names the file."""
    with _blame(path):
        system, inner = locate(path)
        with system.open_input_file(inner) as raw:
            if _watched is not None:
                _watched.append(raw)
            yield raw


@contextmanager
def watching() -> Iterator[Callable[[], int]]:
    """Gives a measure of how far, in stored bytes, the files opened in this block and still open have been read."""
    global _watched
    _watched = opened = list[pa.NativeFile]()
    try:
        yield lambda: max((raw.tell() for raw in opened if not raw.closed), default=0)
    finally:
        _watched = None


@contextmanager
def open_bytes(path: str, encoding: str = "utf-8") -> Iterator[BinaryIO]:
    """The file's content, gunzipped if need be, and turned from `encoding` into UTF-8."""
    with open_raw(path) as raw:
        stream = igzip.open(raw) if is_gzipped(raw) else raw
        if encoding != "utf-8":
            stream = pa.transcoding_input_stream(pa.PythonFile(stream, "r"), encoding, "utf-8")
        yield stream


@contextmanager
def open_text(path: str, encoding: str, newline: str | None = None) -> Iterator[io.TextIOWrapper]:
    with open_bytes(path) as stream:
        yield io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding, newline=newline)


def verify(path: str, checksum_path: str) -> None:
    """Check a file against its .md5 file, in NLM's layout or md5sum's."""
    with open_bytes(checksum_path) as stream:
        stated = re.search(rb"\b[0-9a-f]{32}\b(?![.\w])", stream.read(4096).lower())
    if not stated:
        raise InputError(f"{checksum_path}: there is no MD5 sum in it")
    digest = hashlib.md5(usedforsecurity=False)
    with open_raw(path) as raw:
        while chunk := raw.read(1 << 20):
            digest.update(chunk)
    if digest.hexdigest() != stated[0].decode():
        raise InputError(f"{path}: its MD5 checksum differs from that in {checksum_path}; download it again")


def make_folder(folder: str) -> None:
    system, inner = locate(folder)
    system.create_dir(inner, recursive=True)


def create(path: str) -> pa.NativeFile:
    system, inner = locate(path)
    return system.open_output_stream(inner, compression=None, buffer_size=1 << 16)

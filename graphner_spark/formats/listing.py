"""From the paths that a user gives to the files that they mean."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from pyarrow.fs import FileType

from graphner_spark.errors import InputError
from graphner_spark.formats import files

_WILDCARD = re.compile(r"[*?\[]")


class Listed(NamedTuple):
    path: str
    size: int
    modified: int | None
    relative: str  # the path below the folder that was given
    named: bool  # given by its own name, and not found in a folder


def list_paths(paths: Sequence[str]) -> list[Listed]:
    """The files in the order of the paths, sorted within each, and each file once."""
    found = {path: files.info(path) for path in map(files.normalise, map(str, paths))}
    # Files that a shell expanded from a pattern get the same relative paths as under the pattern itself.
    folders = [posixpath.dirname(path) + "/" for path, info in found.items() if info.type == FileType.File]
    shared = posixpath.commonprefix(folders).rfind("/") + 1
    listed: dict[str, Listed] = {}
    for path, info in found.items():
        if info.type == FileType.File:
            listed.setdefault(path, Listed(path, info.size, info.mtime_ns, path[shared:], True))
            continue
        if info.type == FileType.Unknown:
            raise InputError(f"{path}: not a file or a folder; save what comes through a pipe to a file first")
        folder, entries = (path, files.files_below(path)) if info.type == FileType.Directory else _glob(path)
        for entry in entries:
            listed.setdefault(entry.path, Listed(*entry, entry.path[len(folder) :].lstrip("/"), False))
    return list(listed.values())


def _glob(pattern: str) -> tuple[str, list[files.Entry]]:
    """The folder in which a pattern starts, and the files that it matches or that lie in folders that it matches."""
    wildcard = _WILDCARD.search(pattern)
    while wildcard:
        # A folder may have a bracket in its name.
        end = pattern.find("/", wildcard.end())
        if end < 0 or files.info(pattern[:end]).type != FileType.Directory:
            break
        wildcard = _WILDCARD.search(pattern, end)
    if not wildcard:
        raise InputError(f"{pattern}: there is no such file or folder")
    folder = pattern[: pattern.rfind("/", 0, wildcard.start())]
    matched = _walk(folder, pattern[len(folder) + 1 :].split("/"))
    if not matched:
        raise InputError(f"{pattern}: no file matches")
    return folder, sorted(set(matched))


def _walk(folder: str, parts: list[str]) -> list[files.Entry]:
    """Lists only the folders that the pattern can reach."""
    if not parts or parts == ["**"]:
        return files.files_below(folder)
    entries, subfolders = files.list_folder(folder)
    if parts[0] == "**":
        return _walk(folder, parts[1:]) + [entry for path in subfolders for entry in _walk(path, parts)]
    matched = [entry for entry in entries if len(parts) == 1 and fnmatchcase(posixpath.basename(entry.path), parts[0])]
    for path in subfolders:
        if fnmatchcase(posixpath.basename(path), parts[0]):
            matched += _walk(path, parts[1:])
    return matched

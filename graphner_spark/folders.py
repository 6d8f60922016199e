"""Folders that the commands make: models, embeddings and outputs. Nothing that is not ours is ever overwritten."""

import errno
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pyarrow.fs import FileType

from graphner_spark.errors import InputError
from graphner_spark.formats import files

NEW = ".new"
LEASE = "_lease-"  # and a run's name, in a folder that it is writing to
MEMBERS = "_members"  # in a model's folder, until its voter is whole


def exists(path: str) -> bool:
    return files.info(path).type != FileType.NotFound


def read(path: str, limit: int | None = None) -> bytes:
    with files.open_raw(path) as stream:
        return stream.read(limit)


def names(folder: str) -> list[str]:
    """What a folder holds, less what file managers leave in any folder."""
    entries, subfolders = files.list_folder(folder)
    found = [path.rpartition("/")[2] for path in (*(entry.path for entry in entries), *subfolders)]
    return [name for name in found if name not in (".DS_Store", ".gitkeep", "Thumbs.db")]


def check_ours(folder: str, marker: str) -> None:
    """Refuse a file, and a folder that holds anything unless `marker` is in it."""
    if files.info(folder).type == FileType.File:
        raise InputError(f"{folder}: this is a file; name a folder")
    held = names(folder)
    if marker not in held and any(
        name != MEMBERS and not (name.endswith(NEW) or name.startswith(LEASE)) for name in held
    ):
        raise InputError(f"{folder}: the folder is not empty and has no {marker}; name a new or empty folder")


@contextmanager
def writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):  # no fault of the command's
            raise
        raise InputError(f"{path}: cannot be written ({error})") from error


def write(folder: str, contents: Mapping[str, bytes]) -> None:
    """Write all the files, and only then put them in the place of any older ones, in order."""
    with writing(folder):
        files.make_folder(folder)
        for name, content in contents.items():
            with files.create(f"{folder}/{name}{NEW}") as stream:
                stream.write(content)
        for name in contents:
            move(f"{folder}/{name}{NEW}", f"{folder}/{name}")


def move(source: str, target: str) -> None:
    """Move a file, over any that is there."""
    (system, inner), (_, destination) = files.locate(source), files.locate(target)
    system.move(inner, destination)


def merge(source: str, target: str) -> None:
    """Move each file below one folder to its place below another. Run again after a crash, it moves the rest."""
    moves = {entry.path: target + entry.path.removeprefix(source) for entry in files.files_below(source)}
    for folder in {path.rpartition("/")[0] for path in moves.values()}:
        files.make_folder(folder)
    for path, destination in moves.items():
        move(path, destination)


def remove(path: str) -> None:
    system, inner = files.locate(path)
    if files.info(path).type == FileType.Directory:
        system.delete_dir(inner)
    elif exists(path):
        system.delete_file(inner)

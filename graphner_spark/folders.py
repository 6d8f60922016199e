"""Folders that the commands make: models, embeddings and outputs. Nothing that is not ours is ever overwritten."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pyarrow.fs import FileType

from graphner_spark.errors import InputError
from graphner_spark.formats import files

_NEW = ".new"
MEMBERS = "_members"  # in a model's folder, until its voter is whole


def exists(path: str) -> bool:
    return files.info(path).type != FileType.NotFound


def read(path: str) -> bytes:
    with files.open_raw(path) as stream:
        return stream.read()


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
    if marker not in held and any(name != MEMBERS and not name.endswith(_NEW) for name in held):
        raise InputError(f"{folder}: the folder is not empty and has no {marker}; name a new or empty folder")


@contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error})") from error


def write(folder: str, contents: Mapping[str, bytes]) -> None:
    """Write all the files, and only then put them in the place of any older ones, in order."""
    with _writing(folder):
        files.make_folder(folder)
        for name, content in contents.items():
            with files.create(f"{folder}/{name}{_NEW}") as stream:
                stream.write(content)
        for name in contents:
            move(f"{folder}/{name}{_NEW}", f"{folder}/{name}")


def move(source: str, target: str) -> None:
    """Move a file or a folder. Run again after a crash, it finishes the move."""
    (system, inner), (_, destination) = files.locate(source), files.locate(target)
    if files.is_remote(source) and files.info(source).type == FileType.Directory:  # object stores rename no folders
        for entry in files.files_below(source):
            path = target + entry.path.removeprefix(source)
            files.make_folder(path.rpartition("/")[0])
            move(entry.path, path)
    elif exists(source):
        system.move(inner, destination)


def remove(path: str) -> None:
    system, inner = files.locate(path)
    if files.info(path).type == FileType.Directory:
        system.delete_dir(inner)
    elif exists(path):
        system.delete_file(inner)

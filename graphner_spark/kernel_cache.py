"""Where compiled kernels are kept: a cache that can be packed, moved and read-only. Only our kernels use it."""

import hashlib
import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching

_CONFIG: Any = numba.config  # whose settings are made at import, out of mypy's sight
_PACKAGE = Path(__file__).absolute().parent
_OWN = _PACKAGE / "__pycache__" / "kernels"
_IMPORT = re.compile(r"^from graphner_spark([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


@cache
def _imports(source: Path) -> set[Path]:
    """The files of this package that a file imports."""
    named = []
    for module, names in _IMPORT.findall(source.read_text("utf-8")):
        base = _PACKAGE.joinpath(*module.split("."))
        if base.is_dir():
            named += [base / f"{name}.py" for name in ("__init__", *re.findall(r"\w+", names))]
        else:
            named.append(base.with_suffix(".py"))
    return set(filter(Path.is_file, named))


def _digest(sources: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(sources)))).hexdigest()[:16]


@cache
def _stamp(source: Path) -> str:
    """By content, as unpacking changes times; and with imports, as a kernel embeds what it calls and reads."""
    found, new = set[Path](), {source}
    while new:
        found |= new
        new = set().union(*map(_imports, new)) - found
    return _digest(found)


def _writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return True
    return False


def _private(name: str) -> Path:
    """A temporary folder that starts as a copy of the package's cache. It holds pickles, so it must be ours alone."""
    parent = Path(tempfile.gettempdir(), f"graphner-kernels-{os.getuid()}")
    parent.mkdir(0o700, exist_ok=True)
    found, folder = parent.lstat(), parent / name
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise PermissionError(f"{parent} is not private")
    if not folder.is_dir():
        with tempfile.TemporaryDirectory(dir=parent) as scratch:
            copy = Path(tempfile.mkdtemp(dir=scratch))
            for file in _OWN.glob("*.nb[ic]"):
                shutil.copyfile(file, copy / file.name)
            with suppress(OSError):  # another worker was first
                copy.rename(folder)
    return folder


@cache
def cache_folder() -> Path:
    chosen = _CONFIG.CACHE_DIR
    if not chosen and _writable(_OWN):
        return _OWN
    name = f"graphner-{_digest(_PACKAGE.rglob('*.py'))}-{numba.__version__}-{sys.implementation.cache_tag}"
    if chosen and _writable(Path(chosen, name)):
        return Path(chosen, name)
    try:
        return _private(name)
    except OSError:
        return _OWN  # what was packed is still read


class _Locator(caching._CacheLocator):
    def __init__(self, source: Path, line: int) -> None:
        self._py_file, self._source, self._line = str(source), source, line  # numba's warnings read `_py_file`

    @classmethod
    def from_function(cls, function: Any, file: str) -> "_Locator | None":
        source = Path(file).absolute()
        ours = source.is_relative_to(_PACKAGE) and source.is_file()
        return cls(source, function.__code__.co_firstlineno) if ours else None

    def get_cache_path(self) -> str:
        return str(cache_folder())

    def ensure_cache_path(self) -> None:
        """A private folder that has been swept away must not come back with looser permissions."""

    def get_source_stamp(self) -> str:
        return _stamp(self._source)

    def get_disambiguator(self) -> str:
        return f"{self._source.parent.name}-{self._line}"


class _Impl(caching.CompileResultCacheImpl):
    _locator_classes: Any = (_Locator, *caching.CompileResultCacheImpl._locator_classes)


class _Cache(caching.FunctionCache):
    _impl_class = _Impl

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):  # a full or read-only disk costs a compilation next time, not this run
            super().save_overload(signature, result)


def cached(kernel: Any) -> Any:
    """What `cache=True` does to a jitted function, but with this cache."""
    if not _CONFIG.DISABLE_JIT:
        kernel._cache = _Cache(kernel.py_func)
    return kernel

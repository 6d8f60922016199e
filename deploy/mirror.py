#!/usr/bin/env python3
"""Mirrors NLM's PubMed baseline and update files, checking their MD5 sums. It can be stopped and run again."""

import argparse
import fcntl
import hashlib
import os
import re
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from http.client import HTTPException
from pathlib import Path
from typing import TypeVar
from urllib.request import urlopen

NLM = "https://ftp.ncbi.nlm.nih.gov/pubmed"
PARTS = ("baseline", "updatefiles")
NAME = r"pubmed(\d\d)n\d+\.xml\.gz"
TIMEOUT = 120  # seconds of silence
T = TypeVar("T")


class MirrorError(Exception):
    pass


def retried(url: str, action: Callable[[str], T], retries: int) -> T:
    for attempt in range(retries + 1):
        time.sleep(min(2**attempt - 1, 60))
        try:
            return action(url)
        except (OSError, HTTPException, ValueError) as error:
            cause = error
    raise MirrorError(f"{url}: {cause}")


def text_at(url: str) -> str:
    with urlopen(url, timeout=TIMEOUT) as response:
        return response.read().decode(errors="replace")


def sum_in(text: str) -> str | None:
    found = re.search(r"\b[0-9a-f]{32}\b", text.lower())
    return found[0] if found else None


def sum_at(url: str) -> str:
    if found := sum_in(text_at(url)):
        return found
    raise ValueError("this is not an MD5 sum")


def sum_of(file: Path) -> str | None:
    if not file.exists():
        return None
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, partial(hashlib.md5, usedforsecurity=False)).hexdigest()


def recorded_sum(file: Path) -> str | None:
    record = Path(f"{file}.md5")
    return sum_in(record.read_text(errors="replace")) if file.exists() and record.exists() else None


def hidden(file: Path) -> Path:
    """`graphner tag` passes over names that start with a dot."""
    return file.with_name(f".{file.name}.part")


def download(file: Path, wanted: str, url: str) -> None:
    with urlopen(url, timeout=TIMEOUT) as response, file.open("wb") as stream:
        shutil.copyfileobj(response, stream)
        stream.flush()
        os.fsync(stream.fileno())
    if (found := sum_of(file)) != wanted:
        file.unlink()
        raise ValueError(f"its MD5 sum is {found}, not {wanted}")


def record_sum(file: Path, md5: str) -> None:
    record = Path(f"{file}.md5")
    hidden(record).write_text(f"MD5({file.name})= {md5}\n")
    hidden(record).replace(record)


def listed(source: str, part: str, retries: int) -> list[str]:
    page = retried(f"{source}/{part}/", text_at, retries)
    names = sorted({found[1] for found in re.finditer(f'href="({NAME})"', page)})
    if not names and part == "baseline":
        raise MirrorError(f"{source}/{part}/: no PubMed files are listed")
    return names


def mirror(source: str, folder: Path, retries: int, *, verify: bool) -> int:
    """New files get their names only once all are here, so that a reader meets no gap and no half of a baseline."""
    arrived = {}
    for part in PARTS:
        (folder / part).mkdir(exist_ok=True)
        for name in listed(source, part, retries):
            url, file = f"{source}/{part}/{name}", folder / part / name
            wanted = retried(f"{url}.md5", sum_at, retries)  # every time, as a file may be issued again
            if not verify and recorded_sum(file) == wanted:
                continue
            if sum_of(file) == wanted:
                if recorded_sum(file) != wanted:
                    record_sum(file, wanted)
                continue
            if sum_of(hidden(file)) != wanted:
                print(f"{part}/{name}", file=sys.stderr)
                retried(url, partial(download, hidden(file), wanted), retries)
            arrived[file] = wanted
    for file, md5 in arrived.items():
        Path(f"{file}.md5").unlink(missing_ok=True)  # never a new file beside an old sum
        hidden(file).replace(file)
        record_sum(file, md5)
    return len(arrived)


def delete_old_years(folder: Path) -> None:
    years = {
        file: found[1]
        for part in PARTS
        for file in (folder / part).iterdir()
        if (found := re.fullmatch(rf"\.?{NAME}(\.md5)?(\.part)?", file.name))
    }
    newest = max(year for file, year in years.items() if file.parent.name == "baseline" and file.suffix == ".gz")
    for file, year in years.items():
        if year < newest:
            file.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets baseline/ and updatefiles/")
    parser.add_argument("--source", default=NLM, metavar="URL", help="default: %(default)s")
    parser.add_argument("--retries", type=int, default=5, choices=range(21), metavar="N", help="default: %(default)s")
    parser.add_argument("--verify", action="store_true", help="also check the files that are here, and mend bad ones")
    parser.add_argument("--delete-old", action="store_true", help="delete files from before the newest baseline")
    options = parser.parse_args()
    try:
        options.folder.mkdir(parents=True, exist_ok=True)
        with (options.folder / ".lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise MirrorError(f"{options.folder}: another run is mirroring into it") from None
            count = mirror(options.source.rstrip("/"), options.folder, options.retries, verify=options.verify)
            if options.delete_old:
                delete_old_years(options.folder)
    except (MirrorError, OSError) as error:
        sys.exit(f"mirror.py: {error}")
    print(f"New files in {options.folder}: {count}")


if __name__ == "__main__":
    main()

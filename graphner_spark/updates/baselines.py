"""NLM's numbered files: each year's start again from 1, with a baseline that replaces all that came before."""

from collections import Counter
from collections.abc import Collection
from itertools import count, groupby

from graphner_spark.formats.citations import release_of

_SAMPLE = 20  # files; a year of no more than this is no real baseline, and says nothing of the next one's size


def _numbered(paths: Collection[str]) -> dict[str, dict[int, str]]:
    """Paths by year and number."""
    years: dict[str, dict[int, str]] = {}
    for path in paths:
        if release := release_of(path):
            years.setdefault(release[:2], {})[int(release[3:])] = path
    return years


def retired(present: Collection[str], known: Collection[str]) -> set[str]:
    """The files, present or read before, of the years before the newest baseline that has arrived."""
    arrived, years = _numbered(present), _numbered({*present, *known})
    for year in sorted(arrived, reverse=True):
        earlier = [other for other in years if other < year]
        unbroken = next(number for number in count(1) if number not in arrived[year]) - 1
        if earlier and unbroken >= _least_next(years[max(earlier)]):
            return {path for path in (*present, *known) if "" < release_of(path)[:2] < year}
    return set()


def _least_next(year: dict[int, str]) -> float:
    """How many files the next baseline has at least. No file says, and half a download must not replace everything."""
    if len(year) <= _SAMPLE:
        return 1
    by_folder = Counter(path.rpartition("/")[0] for path in year.values())
    if len(by_folder) > 1:
        return by_folder[year[min(year)].rpartition("/")[0]]
    return len(year) * 2 / 3  # a year's updates add about a third to its baseline


def gaps(paths: Collection[str]) -> list[str]:
    """The numbers missing between a year's first and last file, as in "26n1301" or "26n1303 to 26n1305"."""
    found = []
    for year, numbers in sorted(_numbered(paths).items()):
        for held, run in groupby(range(min(numbers), max(numbers)), numbers.__contains__):
            first, *others = (f"{year}n{number:04}" for number in run)
            found += [] if held else [" to ".join([first, *others[-1:]])]
    return found

"""Which input files a run has to read, given those that the output was made from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from graphner_spark.errors import InputError
from graphner_spark.formats import Source
from graphner_spark.updates import baselines


@dataclass(frozen=True)
class Plan:
    sources: Sequence[Source]  # all that count now
    known: Mapping[str, str]  # the stamps of the files that the output was made from
    retired: int = 0  # files that are there, but that a newer baseline replaces

    @cached_property
    def stamps(self) -> dict[str, str]:
        return {source.path: source.stamp for source in self.sources}

    @property
    def to_read(self) -> list[Source]:
        return [source for source in self.sources if self.known.get(source.path) != source.stamp]

    @property
    def forgotten(self) -> list[str]:
        """The files whose stored records no longer count: gone, or about to be read again."""
        return [path for path, stamp in self.known.items() if self.stamps.get(path) != stamp]

    @property
    def is_empty(self) -> bool:
        return self.stamps == self.known

    def rereading(self, paths: Collection[str]) -> "Plan":
        return replace(self, known={**self.known, **dict.fromkeys(paths, "")})


def plan_for(sources: Sequence[Source], known: Mapping[str, str], given: Sequence[str], *, prune: bool) -> Plan:
    """`given` are the paths that `sources` were found under. A file that vanished may be a disk that is not mounted."""
    present = {source.path for source in sources}
    retired = baselines.retired(present, known)
    if gone := sorted(known.keys() - present - retired):
        for folder in (f"{path}/" for path in given):
            if any(path.startswith(folder) for path in gone) and not any(path.startswith(folder) for path in present):
                raise InputError(
                    f"{folder}: it is empty, but the output was made from files in it; nothing was changed"
                )
        if not prune:
            others = f" (nor are {len(gone) - 1:,} others)" if len(gone) > 1 else ""
            raise InputError(
                f"{gone[0]}: the output was made from this file, which is not in the input now{others}; "
                "put it back, or remove its documents with --prune"
            )
    return Plan([source for source in sources if source.path not in retired], known, len(retired & present))

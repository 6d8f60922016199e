"""A trained CRF, network or voter as JSON and arrays, and back."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from graphner_spark.compiled import Array
from graphner_spark.crf.features import Extractor
from graphner_spark.crf.features.lexicon import Lexicon
from graphner_spark.crf.labels import Labels
from graphner_spark.crf.lattice import Lattice
from graphner_spark.crf.model import Base, Crf
from graphner_spark.crf.weights import Tables, Vocabulary
from graphner_spark.embeddings.table import Embeddings
from graphner_spark.voter.members.base import Member
from graphner_spark.voter.members.bilstm import Neural
from graphner_spark.voter.members.outside import Outside
from graphner_spark.voter.members.registry import MEMBERS
from graphner_spark.voter.voter import Voter

# Extractors that hold arrays. Members share them, so each is stored once.
KNOWLEDGE: dict[str, Any] = {"embeddings": Embeddings, "lexicon": Lexicon}
_NAMES = {kind: name for name, kind in (KNOWLEDGE | MEMBERS).items()}
_VOTER_OPTIONS = ("hard", "in_context", "cascade")

Archives = dict[str, dict[str, Array]]


def name_of(extractor: Extractor) -> str:
    return _NAMES[type(extractor)]


def arrays_of(knowledge: Any) -> dict[str, Array]:
    return {field.name: getattr(knowledge, field.name) for field in fields(knowledge)}


def members_of(base: Base) -> Mapping[str, Base]:
    """A voter's members; any other base is its own only one."""
    return base.members if isinstance(base, Voter) else {"": base}


def describe(base: Base, name: str, archives: Archives) -> dict[str, Any]:
    """Its arrays go into `archives`, under `name` and the names of its members and knowledge."""
    if isinstance(base, Voter):
        archives[name] = {"weights": base.weights, "transitions": base.transitions}
        how = {option: getattr(base, option) for option in _VOTER_OPTIONS}
        members = {member: describe(part, member, archives) for member, part in base.members.items()}
        return {"kind": "voter", "archive": name, "members": members, **how}
    if isinstance(base, Outside):
        return {"kind": "outside", "name": base.name}
    assert isinstance(base, Crf | Neural)
    extractors = {name_of(part): part.model_dump() if isinstance(part, Member) else None for part in base.extractors}
    archives |= {name_of(part): arrays_of(part) for part in base.extractors if not isinstance(part, Member)}
    if isinstance(base, Neural):
        archives[name] = base.weights
        return {"kind": "network", "archive": name, "extractors": extractors}
    archives[name] = {
        "window_keys": base.vocabulary.window,
        "local_keys": base.vocabulary.local,
        **{name: _narrowest(table) for name, table in base.tables._asdict().items()},
    }
    return {"kind": "crf", "archive": name, "extractors": extractors, "order": base.lattice.order}


def _narrowest(table: Array) -> Array:
    half = table.astype(np.float16)
    return half if np.array_equal(half, table) else table


def restore(
    description: Mapping[str, Any], labels: Labels, archives: Archives, knowledge: Mapping[str, Extractor]
) -> Base:
    lattice = Lattice(labels, description.get("order", 1))
    if description["kind"] == "outside":
        return Outside(lattice, description["name"])
    arrays = archives[description["archive"]]
    if description["kind"] == "voter":
        members = {name: restore(part, labels, archives, knowledge) for name, part in description["members"].items()}
        return Voter(
            lattice,
            members,
            arrays["weights"],
            arrays["transitions"],
            *(description[option] for option in _VOTER_OPTIONS),
        )
    stated = description["extractors"].items()
    extractors = [knowledge[name] if options is None else MEMBERS[name](**options) for name, options in stated]
    if description["kind"] == "network":
        return Neural(lattice, extractors, arrays)
    vocabulary = Vocabulary(arrays["window_keys"], arrays["local_keys"])
    return Crf(
        lattice,
        extractors,
        vocabulary,
        Tables(*(arrays[name].astype(np.float32, copy=False) for name in Tables._fields)),
    )

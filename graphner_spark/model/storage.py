"""Models and embeddings as folders of JSON and NumPy archives. Loading one runs no code."""

import hashlib
import io
import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from graphner_spark import __version__, folders
from graphner_spark.compiled import Array
from graphner_spark.crf.features.banner import HashedText, banner
from graphner_spark.crf.features.lexicon import Lexicon
from graphner_spark.crf.labels import Labels
from graphner_spark.crf.lattice import Lattice
from graphner_spark.crf.model import Crf
from graphner_spark.crf.weights import Tables, Vocabulary
from graphner_spark.embeddings.table import Embeddings
from graphner_spark.errors import InputError
from graphner_spark.graph.settings import GraphSettings, PropagationSettings
from graphner_spark.graph.vectors import LabelledText
from graphner_spark.model.calibration import Calibration
from graphner_spark.model.tagger import Model

FORMAT_VERSION = 1
MODEL, EMBEDDINGS = "model.json", "embeddings.json"
GRAPH_FILE = "graph.npz"
# Extractors that hold arrays, by the name that they are stored under.
_EXTRACTORS: dict[str, Any] = {"embeddings": Embeddings, "lexicon": Lexicon}

Files = Mapping[str, bytes]


def model_files(model: Model) -> dict[str, bytes]:
    crf, names = model.crf, {kind: name for name, kind in _EXTRACTORS.items()}
    keys = {"window_keys": crf.vocabulary.window, "local_keys": crf.vocabulary.local}
    archives = {"crf": keys | crf.tables._asdict()} | {names[type(part)]: _arrays(part) for part in crf.extractors[1:]}
    if model.labelled:
        archives["graph"] = model.labelled.text._asdict() | {"path": model.labelled.path}
    description = {
        "types": model.types,
        "scheme": crf.lattice.labels.scheme,
        "order": crf.lattice.order,
        "extractors": [names[type(part)] for part in crf.extractors[1:]],
        "consistency": model.consistency,
        "calibration": model.calibration._asdict(),
        "graph": model.graph.model_dump(),
        "propagation": model.propagation.model_dump(),
        "training": model.training,
    }
    return _with_manifest(MODEL, description, archives)


def open_model(files: Files, name: str) -> Model:
    """`files` come from `read_files`; without GRAPH_FILE the model tags, and has no graph step."""
    description, weights = json.loads(files[MODEL]), _load(files["crf.npz"])
    labels = Labels(tuple(description["types"]), description["scheme"])
    extractors = [_EXTRACTORS[kind](**_load(files[f"{kind}.npz"])) for kind in description["extractors"]]
    vocabulary = Vocabulary(weights.pop("window_keys"), weights.pop("local_keys"))
    labelled = None
    if GRAPH_FILE in files:
        text = _load(files[GRAPH_FILE])
        path = text.pop("path")
        labelled = LabelledText(HashedText(**text), path, len(labels))
    return Model(
        Crf(Lattice(labels, description["order"]), (banner, *extractors), vocabulary, Tables(**weights)),
        name,
        description["consistency"] and tuple(description["consistency"]),
        Calibration(**{part: tuple(values) for part, values in description["calibration"].items()}),
        labelled,
        GraphSettings(**description["graph"]),
        PropagationSettings(**description["propagation"]),
        description["training"],
    )


def embedding_files(embeddings: Embeddings, description: dict[str, Any]) -> dict[str, bytes]:
    return _with_manifest(EMBEDDINGS, description, {"embeddings": _arrays(embeddings)})


def open_embeddings(files: Files) -> Embeddings:
    return Embeddings(**_load(files["embeddings.npz"]))


def save(folder: str, files: Files) -> None:
    """Write a model's files, the manifest last, and remove those of an older model there that it does not use."""
    folders.write(folder, files)
    for name in {GRAPH_FILE, *(f"{kind}.npz" for kind in _EXTRACTORS)} - set(files):
        folders.remove(f"{folder}/{name}")


def read_files(folder: str, manifest: str, *, leave_out: str | None = None) -> dict[str, bytes]:
    """A stored folder's files, checked: the kernels trust every index in them."""
    kind, path = manifest.removesuffix(".json"), f"{folder}/{manifest}"
    if not folders.exists(path):
        cause = f"it has no {manifest}" if folders.exists(folder) else "there is no such folder"
        raise InputError(f"{folder}: cannot open the {kind}: {cause}")
    files = {manifest: folders.read(path)}
    try:
        description = json.loads(files[manifest])
        version, stated = description["format_version"], description.pop("sha256")
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: the file is truncated or damaged") from error
    if version != FORMAT_VERSION:
        raise InputError(f"{path}: format version {version} needs a newer graphner-spark than {__version__}")
    if stated != digest(json.dumps(description).encode()):
        raise InputError(f"{path}: the file was damaged or edited; change settings with --config")
    for name, expected in description["files"].items():
        if name != leave_out:
            files[name] = folders.read(f"{folder}/{name}")
            if digest(files[name]) != expected:
                raise InputError(f"{folder}/{name}: the file is truncated or damaged")
    return files


def _with_manifest(
    manifest: str, description: dict[str, Any], archives: dict[str, dict[str, Array]]
) -> dict[str, bytes]:
    files = {f"{name}.npz": _save(arrays) for name, arrays in archives.items()}
    digests = {name: digest(content) for name, content in files.items()}
    whole = {"format_version": FORMAT_VERSION, "graphner_spark": __version__, **description, "files": digests}
    whole["sha256"] = digest(json.dumps(whole).encode())
    return files | {manifest: json.dumps(whole, indent=2).encode()}


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _arrays(part: Any) -> dict[str, Array]:
    return {field.name: getattr(part, field.name) for field in fields(part)}


def _save(arrays: dict[str, Any]) -> bytes:
    np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
    return buffer.getvalue()


def _load(content: bytes) -> dict[str, Array]:
    return dict(np.load(io.BytesIO(content), allow_pickle=False))

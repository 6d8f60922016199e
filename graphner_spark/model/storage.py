"""Models and embeddings as folders of JSON and NumPy archives. Loading one runs no code."""

import hashlib
import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from graphner_spark import __version__, folders
from graphner_spark.crf.features.banner import HashedText
from graphner_spark.crf.labels import Labels
from graphner_spark.embeddings.table import Embeddings
from graphner_spark.errors import InputError
from graphner_spark.formats.files import normalise
from graphner_spark.graph.settings import GraphSettings, PropagationSettings
from graphner_spark.graph.vectors import LabelledText
from graphner_spark.model import bases
from graphner_spark.model.bases import Archives
from graphner_spark.model.calibration import Calibration
from graphner_spark.model.tagger import Model
from graphner_spark.voter.members.registry import MEMBERS

FORMAT_VERSION = 1
MODEL, EMBEDDINGS = "model.json", "embeddings.json"
GRAPH_FILE = "graph.npz"
READY, READY_NAMES = Path(__file__).parent.parent / "ready", ("gene", "chemical", "disease")

Files = Mapping[str, bytes]


def model_files(model: Model) -> dict[str, bytes]:
    archives: Archives = {}
    description = {
        "types": model.types,
        "scheme": model.base.lattice.labels.scheme,
        "base": bases.describe(model.base, "weights", archives),
        "consistency": model.consistency,
        "calibration": model.calibration._asdict(),
        "graph": model.graph.model_dump(),
        "propagation": model.propagation.model_dump(),
        "training": model.training,
    }
    if model.labelled:
        archives["graph"] = model.labelled.text._asdict() | {"path": model.labelled.path}
    return with_manifest(MODEL, description, archives)


def open_model(files: Files, name: str) -> Model:
    """`files` come from `read_files`; without GRAPH_FILE the model tags, and has no graph step."""
    description, archives = json.loads(files[MODEL]), archives_of(files)
    labels, labelled = Labels(tuple(description["types"]), description["scheme"]), None
    knowledge = {kind: opener(**archives[kind]) for kind, opener in bases.KNOWLEDGE.items() if kind in archives}
    if text := archives.get("graph"):
        path = text.pop("path")
        labelled = LabelledText(HashedText(**text), path, len(labels))
    return Model(
        bases.restore(description["base"], labels, archives, knowledge),
        name,
        description["consistency"] and tuple(description["consistency"]),
        Calibration(**{part: tuple(values) for part, values in description["calibration"].items()}),
        labelled,
        GraphSettings(**description["graph"]),
        PropagationSettings(**description["propagation"]),
        description["training"],
        digest(files[MODEL]),
    )


def locate(model: str) -> str:
    """A model's folder. A bare name is that of a ready model, unless there is a model at that path."""
    folder = normalise(model)
    return str(READY / model) if model in READY_NAMES and not folders.exists(f"{folder}/{MODEL}") else folder


def load_model(model: str, *, graph: bool = True) -> Model:
    """By folder or name. Without `graph`, what only the graph step needs is not read."""
    folder = locate(model)
    return open_model(read_files(folder, MODEL, leave_out=None if graph else GRAPH_FILE), folder.rpartition("/")[2])


def embedding_files(embeddings: Embeddings, description: dict[str, Any]) -> dict[str, bytes]:
    return with_manifest(EMBEDDINGS, description, {"embeddings": bases.arrays_of(embeddings)})


def open_embeddings(files: Files) -> Embeddings:
    return Embeddings(**archives_of(files)["embeddings"])


def save(folder: str, files: Files) -> None:
    """Write a model's files, the manifest last, and remove those of an older model there that it does not use."""
    folders.write(folder, files)
    for name in {f"{kind}.npz" for kind in ("graph", *bases.KNOWLEDGE, *MEMBERS)} - set(files):
        folders.remove(f"{folder}/{name}")


def read_files(folder: str, manifest: str, *, leave_out: str | None = None) -> dict[str, bytes]:
    """A stored folder's files, checked: the kernels trust every index in them."""
    kind, path = manifest.removesuffix(".json"), f"{folder}/{manifest}"
    if not folders.exists(path):
        cause = f"it has no {manifest}" if folders.exists(folder) else "there is no such folder"
        ready = f"; the ready models are {', '.join(READY_NAMES)}" if manifest == MODEL else ""
        raise InputError(f"{folder}: cannot open the {kind}: {cause}{ready}")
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


def with_manifest(manifest: str, description: dict[str, Any], archives: Archives) -> dict[str, bytes]:
    files = {f"{name}.npz": _save(arrays) for name, arrays in archives.items()}
    digests = {name: digest(content) for name, content in files.items()}
    whole = {"format_version": FORMAT_VERSION, "graphner_spark": __version__, **description, "files": digests}
    whole["sha256"] = digest(json.dumps(whole).encode())
    return files | {manifest: json.dumps(whole, indent=2).encode()}


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _save(arrays: dict[str, Any]) -> bytes:
    np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
    return buffer.getvalue()


def archives_of(files: Files) -> Archives:
    stored = {name.removesuffix(".npz"): content for name, content in files.items() if name.endswith(".npz")}
    return {name: dict(np.load(io.BytesIO(content), allow_pickle=False)) for name, content in stored.items()}

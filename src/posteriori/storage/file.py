"""Writes and reads the model file. `docs/model-file.md` describes the format."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy

from posteriori.arrays import Array
from posteriori.errors import ModelFileError
from posteriori.stats.summary import Summary
from posteriori.storage import codec
from posteriori.storage.atomic import replacing

VERSION = 2
_KEY = "posteriori"
_ADDED_IN_2: Mapping[str, Any] = {"edges": [], "design": None, "chosen": {"pairs": []}}


@dataclass(frozen=True)
class Saved:
    model: str
    options: Mapping[str, Any]
    summary: Summary


def write(saved: Saved, path: str | os.PathLike[str]) -> None:
    description, arrays = codec.pack_summary(saved.summary)
    options = {name: codec.pack_option(value) for name, value in saved.options.items()}
    header = {"version": VERSION, "model": saved.model, "options": options, "summary": description}
    header["sha256"] = _digest(header, arrays)
    content = safetensors.numpy.save(arrays, {_KEY: _canonical(header)})
    with replacing(path) as file:
        file.write(content)


def read(path: str | os.PathLike[str]) -> Saved:
    Path(path).open("rb").close()  # for the system's own error, which names the path
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()[_KEY])
            version = header["version"]
            if version > VERSION:
                raise ModelFileError(
                    f"{path} has format version {version}, and this release of posteriori reads up "
                    f"to version {VERSION}. Upgrade posteriori to open it."
                )
            arrays = {name: file.get_tensor(name) for name in list(file.keys())}
        if header.pop("sha256") != _digest(header, arrays):
            raise damaged(path, "its checksum does not match")
        options = {name: codec.unpack_option(value) for name, value in header["options"].items()}
        summary = {**header["summary"], **(_ADDED_IN_2 if version == 1 else {})}
        return Saved(header["model"], options, codec.unpack_summary(summary, arrays))
    except ModelFileError:
        raise
    except (
        safetensors.SafetensorError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
    ) as error:
        raise damaged(path, "it is cut short, altered or of another type") from error


def damaged(path: str | os.PathLike[str], reason: str) -> ModelFileError:
    return ModelFileError(
        f"{path} is not a whole posteriori model file: {reason}. Restore a copy, or fit again."
    )


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def _digest(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> str:
    digest = hashlib.sha256(_canonical(header).encode())
    for name, array in sorted(arrays.items()):
        digest.update(_canonical([name, array.dtype.name, array.shape]).encode())
        digest.update(array.reshape(-1).data)
    return digest.hexdigest()

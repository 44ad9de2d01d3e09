"""Read a TOML job file. Anything that it does not understand is refused."""

import difflib
import re
import tomllib
from collections.abc import Collection
from dataclasses import Field, fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from ...core.errors import MeshkinError
from ...core.options.command import TransferSettings
from .plan import FORMATS, Job, Wanted, suffix_of

VERSION = 1
_LARGEST = 50_000_000  # bytes
_MOST_ENTRIES = 1_000_000  # keys, tables and items: ten for each target of the largest batch
_MOST_KEY_PARTS = 8  # `settings.mix` has the most that mean anything
_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]++|\\.|"(?!""))*+"{0,5}'
    r"|'''(?:[^']++|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'[^'\n]*+'?"
    r"|#[^\n]*+",
    re.S,
)
_SETTINGS = {one.name: one for one in fields(TransferSettings)}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


def read_job(path: Path) -> Job:
    try:
        if path.stat().st_size > _LARGEST:
            raise ValueError(f"it is over {_LARGEST // 10**6} MB, which is too large for a job file")
        _check_structure(text := path.read_text("utf-8-sig"))
        return _job(tomllib.loads(text), path.parent)
    except OSError as error:
        raise MeshkinError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise MeshkinError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise MeshkinError(f"{path} is not valid TOML: {error}.") from error
    except (ValueError, OverflowError) as error:
        raise MeshkinError(f"{path}: {error}.") from error


def _check_structure(text: str) -> None:
    """tomllib takes a kilobyte for each table, and the square of a dotted key's length."""
    bare = _STRING_OR_COMMENT.sub("", text)
    if re.search(rf"(?:\.[^.,=\n]*+){{{_MOST_KEY_PARTS}}}", bare):
        raise ValueError(f"one of its keys has too many dotted parts: the limit is {_MOST_KEY_PARTS}")
    if sum(map(bare.replace("[[", "[").count, "=.,[")) > _MOST_ENTRIES:
        raise ValueError(f"it has too many keys and values: the limit is {_MOST_ENTRIES:,}")


def _job(content: dict[str, Any], folder: Path) -> Job:
    if (version := _typed(content.get("version", VERSION), int, "version")) > VERSION:
        raise ValueError(f"it has format version {version}, and this release reads up to {VERSION}. Update Meshkin")
    _check_keys(content, ("version", "source", "output", "format", "settings", "targets"), "at the top")
    if absent := [key for key in ("source", "targets") if not content.get(key)]:
        raise ValueError(f"it names no {absent[0]}")
    if (suffix := suffix_of(_typed(content.get("format", "glb"), str, "format"))) not in FORMATS:
        raise ValueError(f"format must be one of {', '.join(one[1:] for one in FORMATS)}")
    if not isinstance(shared := content.get("settings", {}), dict) or not isinstance(content["targets"], list):
        raise ValueError("write [settings] with single brackets, and each [[targets]] with double ones")
    _check_keys(shared, _SETTINGS, "in [settings]")
    return Job(
        _path(content["source"], folder, "source"),
        [_target(entry, folder, f"target {number}") for number, entry in enumerate(content["targets"], 1)],
        _path(content["output"], folder, "output") if "output" in content else None,
        suffix,
        {key: _setting(_SETTINGS[key], value, folder, key) for key, value in shared.items()},
    )


def _target(entry: Any, folder: Path, which: str) -> Wanted:
    entry = dict(entry) if isinstance(entry, dict) else {"file": entry}
    _check_keys(entry, {"file", "name", *_SETTINGS} - {"source_objects"}, f"in {which}")
    if "file" not in entry:
        raise ValueError(f"{which} names no file")
    path = _path(entry.pop("file"), folder, f"file of {which}")
    name = _typed(entry.pop("name", ""), str, f"name of {which}")
    if re.search(r"[/\\:\x00-\x1f]|^\.", name):
        raise ValueError(f"name of {which} must be a plain file name, and not {name!r}")
    settings = {key: _setting(_SETTINGS[key], value, folder, f"{key} of {which}") for key, value in entry.items()}
    return Wanted(path, settings, name)


def _check_keys(table: dict[str, Any], known: Collection[str], where: str) -> None:
    for key in (key for key in table if key not in known):
        near = difflib.get_close_matches(key.lower(), known, 1)
        hint = ". It belongs in [settings]" if key in _SETTINGS else f". The nearest is {near[0]!r}" if near else ""
        raise ValueError(f"unknown key {key!r} {where}{hint}")


def _setting(setting: Field, value: Any, folder: Path, what: str) -> Any:
    kind: Any = setting.type
    if kind == Path | None:
        return _path(value, folder, what)
    if kind == tuple[str, ...]:
        return tuple(_typed(one, str, what) for one in (value if isinstance(value, list) else [value]))
    if get_origin(kind) is Literal:
        if (word := str(value).lower()) not in get_args(kind):
            raise ValueError(f"{what} must be one of {', '.join(get_args(kind))}, and not {value!r}")
        return word
    value = _typed(value, (get_args(kind) or [kind])[0], what)
    low, high = setting.metadata.get("min"), setting.metadata.get("max")
    if (low is not None and not value >= low) or (high is not None and not value <= high):
        raise ValueError(f"{what} must be {f'at least {low}' if high is None else f'from {low} to {high}'}")
    return value


def _typed(value: Any, kind: type, what: str) -> Any:
    if {type(value), kind} == {int, float} and (kind is float or value.is_integer()):
        return kind(value)
    if type(value) is not kind:
        raise ValueError(f"{what} must be {_KINDS[kind]}, and not {value!r}")
    return value


def _path(value: Any, folder: Path, what: str) -> Path:
    if re.search(r"[\x00-\x1f]", _typed(value, str, what)):
        raise ValueError(f"{what} holds a control character. Write paths with /, or between single quotes")
    if not value:
        raise ValueError(f"{what} is empty")
    return folder / Path(value.replace("\\", "/")).expanduser()

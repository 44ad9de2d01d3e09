"""Read a TOML job file. Anything that it does not understand is refused."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ...core.errors import MeshkinError
from .job_schema import OPTIONS, VERSION, Header, JobFile, UnknownKeyError
from .plan import Batch, TargetSpec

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
# By pydantic's name for each error.
_EXPECTED = {
    "bool_type": "true or false",
    "int_type": "a whole number",
    "float_type": "a number",
    "string_type": "text in quotes",
}


def read_job(path: Path) -> Batch:
    try:
        if path.stat().st_size > _LARGEST:
            raise ValueError(f"it is over {_LARGEST // 10**6} MB, which is too large for a job file")
        text = path.read_text("utf-8-sig")
        _check_structure(text)
        return _validate(tomllib.loads(text), path.parent)
    except OSError as error:
        raise MeshkinError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise MeshkinError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise MeshkinError(f"{path} is not valid TOML: {error}.") from error
    except ValidationError as error:
        raise MeshkinError(f"{path}: {_describe_error(error.errors()[0])}.") from error
    except (ValueError, OverflowError) as error:
        raise MeshkinError(f"{path}: {error}.") from error


def _check_structure(text: str) -> None:
    """tomllib takes a kilobyte for each table, and the square of a dotted key's length."""
    bare = _STRING_OR_COMMENT.sub("", text)
    if re.search(rf"(?:\.[^.,=\n]*+){{{_MOST_KEY_PARTS}}}", bare):
        raise ValueError(f"one of its keys has too many dotted parts: the limit is {_MOST_KEY_PARTS}")
    if sum(map(bare.replace("[[", "[").count, "=.,[")) > _MOST_ENTRIES:
        raise ValueError(f"it has too many keys and values: the limit is {_MOST_ENTRIES:,}")


def _validate(content: dict[str, Any], folder: Path) -> Batch:
    version = Header.model_validate(content).version
    if version > VERSION:
        raise ValueError(f"it has format version {version}, and this release reads up to {VERSION}. Update Meshkin")
    job: Any = JobFile.model_validate(content, context=folder)
    targets = [TargetSpec(table.file, table.given_settings(), table.name) for table in job.targets]
    return Batch(job.source, targets, job.output, job.format, job.settings.given_settings())


def _describe_error(error: Any) -> str:
    """One of pydantic's, in the words of the file."""
    match error["loc"]:
        case "targets", int(index), *keys:
            target = f"target {index + 1}"
            table = f"in {target}"
        case "settings", *keys:
            target, table = "", "in [settings]"
        case keys:
            target, table = "", "at the top"
    key = keys[0] if keys else ""
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, UnknownKeyError):
        return f"unknown key {cause.key!r} {table}{cause.hint}"
    if error["type"] in ("missing", "too_short"):
        return f"{target or 'it'} names no {key}"
    if error["type"] in ("model_type", "list_type"):
        return "write [settings] with single brackets, and each [[targets]] with double ones"
    subject = f"{key} of {target}" if target else key
    return f"{subject} {cause or _describe_requirement(error, key)}"


def _describe_requirement(error: Any, key: str) -> str:
    if error["type"] in ("greater_than_equal", "less_than_equal"):
        low, high = OPTIONS[key].minimum, OPTIONS[key].maximum
        if low is None or high is None:
            return f"must be at least {low}" if high is None else f"must be at most {high}"
        return f"must be from {low} to {high}"
    if error["type"] == "literal_error":
        return f"must be one of {', '.join(OPTIONS[key].spellings)}, and not {error['input']!r}"
    return f"must be {_EXPECTED.get(error['type'], 'valid')}, and not {error['input']!r}"

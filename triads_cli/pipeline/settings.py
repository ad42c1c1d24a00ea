"""Settings: a TOML file and the command line, merged and checked."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from triads_cli.errors import InputError
from triads_cli.ingest.spec import LabelSpec, combined_conditions

Samples = Annotated[int, Meta(ge=2, le=1_000_000)]
Level = Annotated[float, Meta(gt=0, lt=1)]


class Execution(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """How the work is done. None of this changes a result, so none of it is stored."""

    jobs: Annotated[int, Meta(ge=1)] | None = None
    scheduler: str | None = None
    memory_gb: Annotated[float, Meta(gt=0)] | None = None
    quiet: bool = False


class Settings(Execution, frozen=True, kw_only=True):
    """What both analyses have in common."""

    seed: Annotated[int, Meta(ge=0)] = 0
    labels: tuple[LabelSpec, ...] = ()

    def stored(self) -> dict[str, Any]:
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return {name: value for name, value in plain.items() if name not in Execution.__struct_fields__}


SettingsType = TypeVar("SettingsType", bound=Settings)


def gather(config: Path | None, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The config file's settings under those of the command line, with every `file` made absolute."""
    given: dict[str, Any] = _anchored(overrides, Path.cwd())
    if config is None:
        return given
    try:
        written = tomllib.loads(config.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{config} cannot be read as TOML: {error}") from error
    return merged(_anchored(written, config.absolute().parent), given)


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` under `changes`, table by table. A change to None is no change."""
    result = dict(base)
    for name, value in changes.items():
        if isinstance(value, Mapping):
            below = result.get(name)
            result[name] = merged(below if isinstance(below, Mapping) else {}, value)
        elif name == "where" and _is_texts(value) and _is_texts(result.get(name)):
            # Dropping a recipe's other conditions would quietly mix in rows that it was written to keep out.
            result[name] = combined_conditions(result[name], value)
        elif value is not None:
            result[name] = value
    return result


def checked(kind: type[SettingsType], given: Mapping[str, Any]) -> SettingsType:
    try:
        return msgspec.convert(merged({}, given), kind)
    except msgspec.ValidationError as error:
        raise InputError(_explain(str(error), kind)) from error


def files_named(settings: Any) -> list[Path]:
    """The files that a piece of settings refers to, such as concordances."""
    plain = msgspec.to_builtins(settings)
    if isinstance(plain, dict):
        own = [Path(plain["file"])] if isinstance(plain.get("file"), str) else []
        return own + files_named(list(plain.values()))
    return [path for item in plain for path in files_named(item)] if isinstance(plain, list | tuple) else []


def _is_texts(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)


def _is_side_file(name: str, value: Any) -> bool:
    """Whether this is a path alone, as in `given_groups = "regions.csv"`."""
    return name in ("given_groups", "given_places", "given_pairs") and isinstance(value, str | Path)


def _anchored(value: Any, folder: Path) -> Any:
    if isinstance(value, Mapping):
        value = {name: {"file": item} if _is_side_file(name, item) else item for name, item in value.items()}
        return {
            name: str(folder / item) if name == "file" and isinstance(item, str | Path) else _anchored(item, folder)
            for name, item in value.items()
        }
    return [_anchored(item, folder) for item in value] if isinstance(value, list | tuple) else value


def _explain(message: str, kind: type[Settings]) -> str:
    problem, _, place = message.partition(" - at `$.")
    place = place.rstrip("`")
    unknown = re.fullmatch(r"Object contains unknown field `(.*)`", problem)
    if not unknown:
        return f"The setting {place} is not valid: {problem}." if place else problem
    _, schemas = msgspec.json.schema_components([kind])
    known = sorted({name for schema in schemas.values() for name in schema.get("properties", ())})
    near = difflib.get_close_matches(unknown[1], known, n=1)
    remedy = f"Did you mean {near[0]}?" if near else f"The top-level settings are {', '.join(kind.__struct_fields__)}."
    if near == [unknown[1]]:
        remedy = (
            "It belongs in an input's table, such as [flows]."
            if not place
            else "It belongs elsewhere: put top-level settings above the first [table]."
        )
    return f"Unknown setting {place + '.' if place else ''}{unknown[1]}. {remedy}"

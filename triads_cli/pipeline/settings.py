"""Settings: a TOML file and the command line, merged and checked."""

import difflib
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct, inspect

from triads_cli.errors import InputError
from triads_cli.ingest.spec import LabelSpec, combined_conditions

Samples = Annotated[int, Meta(ge=2, le=1_000_000)]
Level = Annotated[float, Meta(ge=1e-12, lt=1)]
_POLICIES = ("duplicates", "negative", "missing", "totals")  # a run that refused nothing is the same with them unset
_SIDE_FILES = ("given_groups", "given_places", "given_pairs")


class Execution(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """How the work is done. None of this changes a result, so none of it is stored."""

    jobs: Annotated[int, Meta(ge=1)] | None = None
    scheduler: str | None = None
    memory_gb: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    quiet: bool = False


class Settings(Execution, frozen=True, kw_only=True):
    """What both analyses have in common."""

    seed: Annotated[int, Meta(ge=0)] = 0
    labels: tuple[LabelSpec, ...] = ()

    def stored(self) -> dict[str, Any]:
        """Return the settings that can change a result, as plain values."""
        values: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return {name: value for name, value in values.items() if name not in Execution.__struct_fields__}


SettingsType = TypeVar("SettingsType", bound=Settings)


def gather(config: Path | None, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Merge the config file's settings with those of the command line, which win. Every `file` becomes absolute."""
    given = _anchored(plain(overrides), Path.cwd())
    if config is None:
        return given
    try:
        written = tomllib.loads(config.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{config} cannot be read as TOML: {error}") from error
    return merged(_anchored(written, config.absolute().parent), given)


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return `base` with `changes` applied, table by table. A change to None is no change."""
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
    """Make settings of plain values, or stop with a message that says what is allowed."""
    try:
        return msgspec.convert(merged({}, given), kind)
    except msgspec.ValidationError as error:
        raise InputError(_explain(str(error), kind)) from error


def with_defaults(kind: type[Settings], stored: Mapping[str, Any]) -> dict[str, Any]:
    """Add to stored settings those that the version which stored them did not have."""
    try:
        return checked(kind, stored).stored()
    except InputError:
        return dict(stored)


def plain(value: Any) -> Any:
    """Replace NumPy's numbers and arrays, ranges and paths by Python's own values, at any depth."""
    if isinstance(value, Mapping):
        return {plain(name): plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    if hasattr(value, "tolist"):  # an array, or a Series or an Index of pandas
        return plain(value.tolist())
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def with_files(settings: Any, change: Callable[[str], str]) -> Any:
    """Return plain settings with `change` applied to every `file` in them, such as labels and concordances."""
    if isinstance(settings, Mapping):
        return {
            name: change(item) if name == "file" and isinstance(item, str) else with_files(item, change)
            for name, item in settings.items()
        }
    return [with_files(item, change) for item in settings] if isinstance(settings, list | tuple) else settings


def files_named(settings: Any) -> list[Path]:
    """List the files that a piece of settings refers to."""
    files: list[Path] = []

    def note(file: str) -> str:
        files.append(Path(file))
        return file

    with_files(msgspec.to_builtins(settings), note)
    return files


def changed_settings(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[list[str]]:
    """List the name, old value and new value of each stored setting that differs. Files go by their names alone."""
    before, after = (dict(_flattened(with_files(settings, os.path.basename))) for settings in (old, new))
    names = [name for name in before | after if before.get(name) != after.get(name)]
    # A file that came or went is one change, whatever options go with it.
    whole = tuple(name.removesuffix("file") for name in before.keys() ^ after.keys() if name.endswith(".file"))
    names = [name for name in names if name.endswith(".file") or not name.startswith(whole)]
    return [[name, before.get(name, "unset"), after.get(name, "unset")] for name in names]


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        elif value is not None and not (name in _POLICIES and value == "refuse"):
            yield prefix + name, msgspec.json.encode(value).decode()


def _is_texts(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)


def _anchored(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Make every file's path absolute. A side file may be a path alone, as in `given_groups = "regions.csv"`."""
    tables = {name: {"file": settings[name]} for name in _SIDE_FILES if isinstance(settings.get(name), str)}
    return dict(with_files({**settings, **tables}, lambda file: str(folder / file)))


def _explain(message: str, kind: type[Settings]) -> str:
    problem, _, place = message.partition(" - at `$.")
    place = place.rstrip("`")
    unknown = re.fullmatch(r"Object contains unknown field `(.*)`", problem)
    if not unknown:
        is_bad_value = problem.startswith(("Expected", "Invalid enum"))
        if is_bad_value and (allowed := _allowed(inspect.type_info(kind), re.findall(r"\[.*?\]|\w+", place))):
            return f"The setting {place} is not valid. It must be {' or '.join(dict.fromkeys(allowed))}."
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


def _allowed(kind: inspect.Type, path: list[str]) -> list[str]:
    """Describe the values that are allowed at `path`, such as `["flows", "duplicates"]`, inside a type."""
    match kind, path:
        case inspect.UnionType(types=members), _:
            return [text for member in members for text in _allowed(member, path)]
        case inspect.Metadata(type=inner), _:
            return _allowed(inner, path)
        case inspect.StructType(fields=fields), [name, *rest]:
            return [text for field in fields if field.encode_name == name for text in _allowed(field.type, rest)]
        case inspect.CollectionType(item_type=inner) | inspect.DictType(value_type=inner), [_, *rest]:
            return _allowed(inner, rest)
        case inspect.CollectionType(item_type=inner, min_length=fewest), []:
            items = " or ".join(_allowed(inner, [])) or "a table"
            return [f"a list{' that is not empty' if fewest else ''}, in which each item is {items}"]
        case inspect.LiteralType(values=values), []:
            return [msgspec.json.encode(value).decode() for value in values]
        case inspect.IntType() | inspect.FloatType() as number, []:
            bounds = {"above": number.gt, "at least": number.ge, "below": number.lt, "at most": number.le}
            limits = " and ".join(f"{word} {bound:,}" for word, bound in bounds.items() if bound is not None)
            noun = "a whole number" if isinstance(number, inspect.IntType) else "a number"
            return [f"{noun} that is {limits}" if limits else noun]
        case inspect.BoolType(), []:
            return ["true", "false"]
        case inspect.StrType(min_length=None, max_length=None, pattern=None), []:
            return ["a text"]
    return []

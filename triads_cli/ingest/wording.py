"""The pieces of which messages about bad input are made."""

import json
import re
from collections.abc import Iterable

_FLAGS = {"duplicates": "--sum-duplicates", "header": "--no-header", "matrix": "--matrix"}


def option(section: str, key: str, value: str | int) -> str:
    """A setting as the user would type it: a flag for the flows, a config key for every other input."""
    role = key.removeprefix("columns.")
    if section != "flows":
        setting = json.dumps([value] if key == "where" else value, ensure_ascii=False)
        table = f"[{section}]" if section in ("technologies", "products") else f"[[{section}]]"
        return f"`{key} = {setting}` under {table} in the config"
    if role != key:
        return f"--{role}-column {value or 'none'}"
    if key == "where" and re.search(r"[\s()'&;|<>]", str(value)):  # which a shell would take apart
        value = json.dumps(value, ensure_ascii=False)
    return _FLAGS.get(key, f"--{key.replace('_', '-')} {value}")


def quoted(text: str) -> str:
    """A cell or a name, short enough for a message."""
    return json.dumps(text if len(text) <= 60 else text[:57] + "...", ensure_ascii=False)


def listing(texts: Iterable[str], most: int = 8) -> str:
    texts = list(texts)
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + rest or "none"

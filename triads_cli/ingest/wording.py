"""The pieces of which messages about bad input are made."""

import json
from collections.abc import Iterable


def quoted(text: str) -> str:
    """A cell or a name, short enough for a message."""
    return json.dumps(text if len(text) <= 60 else text[:57] + "...", ensure_ascii=False)


def listing(texts: Iterable[str], most: int = 8) -> str:
    texts = list(texts)
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + rest or "none"

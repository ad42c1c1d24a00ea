"""What a user asks of `triads plot`, and how those words are matched with a report's contents."""

import difflib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from triads_cli.errors import InputError
from triads_cli.text import listed, listing, quoted

_MOST_SUGGESTED = 5
Value = TypeVar("Value")


class Choice(NamedTuple):
    """The options of `triads plot` that choose what a figure shows."""

    layers: tuple[str, ...] = ()
    period: str | None = None
    baseline: str | None = None
    statistic: str | None = None
    model: str | None = None
    rule: str | None = None
    regions: tuple[str, ...] = ()
    lag: int | None = None
    top: int | None = None
    beside: Path | None = None


def one_of(option: str, given: Value | None, available: Sequence[Value]) -> Value:
    """The given value, or the first available one when none is given."""
    if given is None:
        return available[0]
    if given not in available:
        raise InputError(f"This report has no {option} {given}. It has {listed(available)}.")
    return given


def find_layer(given: str, names: Mapping[str, str], kind: str = "layer", plural: str = "layers") -> str:
    """The code of the layer, or other `kind` of thing, with this code, or else with this name in any case."""
    if given in names:
        return given
    wanted = given.casefold()
    exact = [code for code, name in names.items() if name == given]
    if len(codes := exact or [code for code, name in names.items() if name.casefold() == wanted]) == 1:
        return codes[0]
    known = {text.casefold(): text for text in [*names, *names.values()]}
    near = [text for text in known if wanted in text] + difflib.get_close_matches(wanted, known)
    similar = listing(dict.fromkeys(known[text] for text in near), _MOST_SUGGESTED)
    remedy = f"Did you mean {similar}?" if near else f"The {plural} are {listing(names.values())}."
    raise InputError(f"There is no {kind} {quoted(given)}. {remedy}")

"""The natural order of periods, which stay the user's own text."""

import datetime
import re
from collections.abc import Iterable
from contextlib import suppress

_MONTHS = (
    "january february march april may june july august september october november december",
    "januari februari maart april mei juni juli augustus september oktober november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
)
_MONTH_NUMBERS = {
    name[:letters]: number
    for names in _MONTHS[::-1]
    for number, name in enumerate(names.split(), 1)
    for letters in (3, 4, None)
}
_DAY_FORMATS = ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y")


def in_natural_order(periods: Iterable[str]) -> list[str]:
    """Sort periods by time: 9 before 10, Q4 2019 before Q1 2020, Jan before Feb, 31/12/2019 before 01/01/2020."""
    periods = sorted(periods)
    with suppress(ValueError):
        return sorted(periods, key=float)
    for layout in _DAY_FORMATS:
        with suppress(ValueError):
            days = {period: datetime.datetime.strptime(re.sub(r"[.-]", "/", period), layout) for period in periods}
            return sorted(periods, key=days.__getitem__)
    return sorted(periods, key=_by_parts)


def _by_parts(period: str) -> list[tuple[int, str]]:
    """The year, the month if it is named, and then the other numbers and words as they come."""
    parts = re.findall(r"\d+|[^\W\d_]+", period.casefold())
    months = [part for part in parts if part in _MONTH_NUMBERS]
    years = [part for part in parts if part.isdecimal() and len(part) == 4]
    if months and not years and len(parts) > 1 and parts[-1].isdecimal():  # Jan-20, as a spreadsheet writes it
        years = parts[-1:]
    ordered = [*years[:1], *months, *parts]
    return [(int(part), "") if part.isdecimal() else (_MONTH_NUMBERS.get(part, -1), part) for part in ordered]

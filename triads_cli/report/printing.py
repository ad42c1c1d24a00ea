"""One figure of a report as the content of a PDF, SVG or PNG file."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import vl_convert

from triads_cli.errors import InputError, TriadsError
from triads_cli.report import theme
from triads_cli.report.choice import Choice, one_of

FORMATS: dict[str, Callable[[str], bytes]] = {
    ".pdf": vl_convert.svg_to_pdf,
    ".svg": str.encode,
    ".png": lambda svg: vl_convert.svg_to_png(svg, ppi=216),
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
AnyResults = TypeVar("AnyResults")


class Figure(NamedTuple):
    """A chart with its data. A subtitle of several lines is a list."""

    spec: theme.Spec
    title: str
    subtitle: str | list[str]


def chosen_figure(
    figures: Mapping[str, tuple[Callable[[AnyResults, Choice], Figure], set[str]]],
    name: str | None,
    results: AnyResults,
    choice: Choice,
) -> Figure:
    """Make the named figure, or else the first. `figures` has each one's function and the options that it reads."""
    name = one_of("figure", name, list(figures))
    draw, options = figures[name]
    for option, value in choice._asdict().items():
        if value not in (None, ()) and option not in options:
            raise InputError(
                f"--{option.removesuffix('s')} does not apply to the figure {name}. See --figure in --help."
            )
    return draw(results, choice)


def printed(figure: Figure, ending: str, *, titled: bool = True) -> bytes:
    """Draw the figure in the format of one of the endings in `FORMATS`."""
    # Vega looks a title up among its signals, and finds "constructor" in any object. The space is trimmed when drawn.
    title: dict[str, Any] = {"text": f"{figure.title} ", "subtitle": figure.subtitle, "fontSize": 16, "offset": 14}
    spec = figure.spec | {"config": theme.CONFIG} | ({"title": title} if titled else {})
    try:
        return FORMATS[ending](_NOT_XML.sub("\ufffd", vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])))
    except (ValueError, RuntimeError) as error:
        reason = " ".join(str(error).partition("\n    at ")[0].split())  # without the JavaScript stack
        raise TriadsError(f"The figure could not be drawn: {reason}") from error

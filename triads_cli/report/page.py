"""One self-contained HTML file from a template, its data and the Vega libraries."""

import contextlib
import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import jinja2
import msgspec
import vl_convert
from markupsafe import Markup

from triads_cli.cache import cache_folder
from triads_cli.report import theme
from triads_cli.report.results import Results
from triads_cli.text import amount, counted, listed, percent

_ASSETS = Path(__file__).parent / "assets"


def render_page(
    name: str, results: Results, data: Mapping[str, Any], *, details: Iterable[Any] = (), **context: Any
) -> str:
    """Fill assets/NAME.html with `context`.

    assets/NAME.js finds `data` as the constant `report`, and each of `details` as `detail(position)`. The browser
    parses a detail only when it is asked for, so that a large report opens quickly.
    """
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update({each.__name__: each for each in (amount, counted, listed, percent)})
    return environment.get_template(f"{name}.html").render(
        style=_asset("page.css"),
        scripts=[Markup(_vega_bundle()), _asset("page.js") + _asset(f"{name}.js")],
        data=_json_lines([{**data, "config": theme.CONFIG}]),
        details=_json_lines(details),
        settings=results.settings,
        versions=results.record["versions"],
        inputs=[Path(file).name for file in results.record["inputs"]],
        results=results,
        theme=theme,
        **context,
    )


def _asset(name: str) -> Markup:
    return Markup((_ASSETS / name).read_text(encoding="utf-8"))


def _json_lines(items: Iterable[Any]) -> Markup:
    # With no `<` left, no name can close the script element that holds it.
    return Markup(msgspec.json.Encoder().encode_lines(items).decode().replace("<", "\\u003c"))


def _vega_bundle() -> str:
    """Return Vega, Vega-Lite and Vega-Embed as one script. Bundling takes a second, so the result is cached.

    The cached file starts with its checksum, and one that is empty, cut short or damaged is made again.
    """
    cached = cache_folder() / f"vega-{vl_convert.__version__}.bundle"  # type: ignore[attr-defined]
    with contextlib.suppress(OSError):
        checksum, _, content = cached.read_bytes().partition(b"\n")
        if checksum == _checksum(content):
            return content.decode()
    bundle = vl_convert.javascript_bundle()  # type: ignore[call-arg]  # its stub wrongly demands a snippet
    with contextlib.suppress(OSError):  # a full disk only costs the next run that second
        cached.write_bytes(_checksum(bundle.encode()) + b"\n" + bundle.encode())
    return bundle


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()

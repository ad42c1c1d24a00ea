"""One self-contained HTML file from a template, its data and the Vega libraries."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import msgspec
import vl_convert
from markupsafe import Markup

from triads_cli.cache import cache_folder
from triads_cli.pipeline.store import replacing
from triads_cli.report import theme, wording
from triads_cli.report.results import Results
from triads_cli.report.tables import matching
from triads_cli.text import counted, listed

_ASSETS = Path(__file__).parent / "assets"


def render_page(name: str, results: Results, data: Mapping[str, Any], **context: Any) -> str:
    """Fill assets/NAME.html with `context`; assets/NAME.js finds `data` as the constant `report`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS), autoescape=True, undefined=jinja2.StrictUndefined
    )
    filters = (matching, wording.amount, counted, listed, wording.percent)
    environment.filters.update({function.__name__: function for function in filters})
    return environment.get_template(f"{name}.html").render(
        style=_asset("page.css"),
        scripts=[Markup(_vega_bundle()), _asset("page.js") + _asset(f"{name}.js")],
        data=_script_json({**data, "config": theme.CONFIG}),
        settings=results.settings,
        versions=results.record["versions"],
        inputs=[Path(file).name for file in results.record["inputs"]],
        results=results,
        theme=theme,
        wording=wording,
        **context,
    )


def _asset(name: str) -> Markup:
    return Markup((_ASSETS / name).read_text(encoding="utf-8"))


def _script_json(data: Mapping[str, Any]) -> Markup:
    # With no `<` left, no name can close the script element that holds it.
    return Markup(msgspec.json.encode(data).decode().replace("<", "\\u003c"))


def _vega_bundle() -> str:
    """Vega, Vega-Lite and Vega-Embed as one script. Bundling takes a second, so the result is kept."""
    kept = cache_folder() / f"vega-{vl_convert.__version__}.js"  # type: ignore[attr-defined]
    with contextlib.suppress(OSError):
        return kept.read_bytes().decode()
    bundle = vl_convert.javascript_bundle()  # type: ignore[call-arg]  # its stub wrongly demands a snippet
    with contextlib.suppress(OSError), replacing(kept) as partial:  # a full disk only costs the next run that second
        partial.write_bytes(bundle.encode())
    return bundle

"""Decides which amounts of money may be shared, and takes the others out of the report. See docs/sharing.md."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
import pandas as pd
from msgspec import Meta, Struct

from triads_cli.data.arrays import Array, Bools, Floats
from triads_cli.data.layers import AGGREGATE
from triads_cli.data.network import Network
from triads_cli.motifs.amounts import MUTUAL_WEIGHT, ONE_WAY_WEIGHT, TOTAL, amounts_of, contributors, safe_together
from triads_cli.motifs.tables import QUARTILES
from triads_cli.nulls.models import MODELS
from triads_cli.text import counted

# Why an amount is withheld.
FEW = "too few suppliers or users contribute"
DOMINATED = "a few suppliers or users dominate"
REVEALING = "with other amounts it would reveal a flow"
WITH_TOTAL = "the layer's total is withheld"
WITH_SPLIT = "the layer's mutual or one-way weight is withheld"
LEADS_BACK = "it would reveal a withheld amount"
UNCHECKED = "its contributors are not known"

_LAYER, _AMOUNT = ["layer", "period"], ["amount", "triad"]
_ASSESSED = {
    "amount": object,
    **dict.fromkeys(["triad", "links", "suppliers", "users"], np.int64),
    **dict.fromkeys(["value", "supplier_share", "user_share", "node_share"], float),
    "withheld": object,
}
_AUDIT = [*_LAYER, *_AMOUNT, "value", "links", "suppliers", "users", "supplier_share", "user_share", "withheld"]
_SCALE_FREE = ["z", "z_low", "z_high", "profile", "shapiro_p"]
_MONEY_FIGURES = {
    "effects": ["ratio", "ratio_low", "ratio_high", "explained", "size"],
    "typical": ["ratio_q1", "ratio_median", "ratio_q3", "explained_median"],
    "sensitivity": ["ratio", "ratio_min", "ratio_max"],
}
_SMALL_LAYER = 100  # links
_LIKE_ITS_LAYERS = 2  # an aggregate whose money lies in fewer times as many triads is nearly the sum of its layers


class Rules(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """An office's thresholds for sharing amounts of money.

    An amount needs `fewest_contributors` suppliers and as many users, of which the `largest` hold at most
    `greatest_share`. All amounts together must leave each flow uncertain by `margin`. They show `digits` digits.
    """

    fewest_contributors: Annotated[int, Meta(ge=1)] = 3
    largest: Annotated[int, Meta(ge=1)] = 2
    greatest_share: Annotated[float, Meta(gt=0, le=1)] = 0.85
    margin: Annotated[float, Meta(ge=0, le=1)] = 0.1
    digits: Annotated[int, Meta(ge=1, le=15)] = 3


def assess(network: Network, rules: Rules, with_intensity: bool = False) -> dict[str, Array]:
    """Judge each amount of one layer on its own. Returns columns, which have no rows if the links have no weights."""
    if network.weight is None or not network.links:
        return {name: np.empty(0, kind) for name, kind in _ASSESSED.items()}
    amounts = amounts_of(network, with_intensity)
    who = contributors(amounts, rules.largest)
    withheld = np.full(len(who.value), "", object)
    withheld[np.maximum(who.supplier_share, who.user_share) > rules.greatest_share] = DOMINATED
    withheld[(np.minimum(who.suppliers, who.users) < rules.fewest_contributors) & (who.value > 0)] = FEW
    total, names = amounts.name.index(TOTAL), np.array(amounts.name, object)
    if not withheld[total]:
        _withhold_split(withheld, names)
        _withhold(withheld, ~safe_together(amounts, withheld == "", rules.margin), REVEALING)
        _withhold_split(withheld, names)
    if withheld[total]:
        _withhold(withheld, True, WITH_TOTAL)
    return {"amount": names, "triad": amounts.triad, **who._asdict(), "withheld": withheld}


def protect(
    tables: Mapping[str, pd.DataFrame], contributions: pd.DataFrame, rules: Rules
) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """Return the tables as they may be shared, and the audit of every amount.

    `contributions` stacks what `assess` says of each layer, with its `layer` and `period`. An amount that it lacks is
    withheld. In the shared tables a withheld amount is null, and the column `withheld` says why.
    """
    judged = contributions.reindex(columns=[*_LAYER, *_ASSESSED]).astype(_ASSESSED).reset_index(drop=True)
    judged["withheld"] = _across_layers(judged, rules)
    decided = judged.set_index([*_LAYER, *_AMOUNT])["withheld"].astype(object)
    shared = dict(tables)
    shared["layers"] = _layers(tables["layers"], decided, rules)
    shared["motifs"] = _motifs(tables["motifs"], decided, rules)
    shared["fits"] = _fits(tables["fits"], decided)
    shared["quartiles"] = _quartiles(tables["quartiles"], tables["layers"], shared["layers"], rules)
    is_weighted = tables["layers"]["weight"].notna().any()
    shared["ledger"] = _ledger(tables["ledger"], judged, rules) if is_weighted else tables["ledger"].assign(withheld="")
    for name in _MONEY_FIGURES.keys() & tables.keys():
        shared[name] = tables[name].copy()
        _round(shared[name], (tables[name]["measure"] == "money").to_numpy(), _MONEY_FIGURES[name], rules.digits)
    lines = tables["ledger"].assign(withheld=shared["ledger"]["withheld"], layer="", period="", triad=0)
    return shared, _audit(judged, lines[: len(lines) * is_weighted])


def what_is_withheld(audit: pd.DataFrame) -> str:
    """Say in one line how much the shared report lacks, or nothing if it has no amounts."""
    amounts = audit[audit["value"] > 0]
    if amounts.empty:
        return ""
    hidden = amounts[amounts["decision"] == "withheld"]
    totals = int(((hidden["amount"] == TOTAL) & (hidden["layer"] != AGGREGATE)).sum())
    including = f", including all those of {counted(totals, 'layer')}" if totals else ""
    done = f"withholds {len(hidden):,} of {counted(len(amounts), 'amount')}{including}, and rounds the rest"
    if hidden.empty:
        done = "rounds its amounts, and needs to withhold none"
    elif len(hidden) == len(amounts):
        done = "withholds every amount"
    return f"To protect single flows, report/ {done}. private/ is complete, and --public turns this off."


def _withhold(reasons: Array, where: Bools | bool, reason: str) -> None:
    """Give a reason to those that have none yet."""
    reasons[(reasons == "") & where] = reason


def _withhold_split(reasons: Array, amount: Array) -> None:
    """Withhold both the mutual and the one-way weight if either is withheld, since they add up to the total."""
    split = (amount == MUTUAL_WEIGHT) | (amount == ONE_WAY_WEIGHT)
    if any(reasons[split]):
        _withhold(reasons, split, LEADS_BACK)


def _across_layers(judged: pd.DataFrame, rules: Rules) -> Array:
    """Withhold the amounts of each period's aggregate from which the other layers could be subtracted."""
    reasons = judged["withheld"].to_numpy(object, copy=True)
    for _, period in judged.groupby("period", sort=False):
        is_aggregate = period["layer"] == AGGREGATE
        aggregate, layers = period[is_aggregate], period[~is_aggregate]
        if aggregate.empty or not rules.margin:
            continue
        hidden = layers[(layers["withheld"] != "") & (layers["value"] > 0)]
        parts, sums = dict(list(hidden.groupby(_AMOUNT))), layers.groupby(_AMOUNT)["value"].sum()
        own, amount = reasons[aggregate.index], aggregate["amount"].to_numpy()
        for row, (name, triad, value, known) in enumerate(aggregate[[*_AMOUNT, "value", "node_share"]].to_numpy()):
            if (name, triad) in parts and not own[row]:
                # Triads whose links lie in different layers add to the aggregate alone.
                crossing = max(value - sums[name, triad], 0) * (1 - known)
                own[row] = "" if _hides(parts[name, triad], value, rules, crossing) else LEADS_BACK
        if own[amount == TOTAL][0]:
            _withhold(own, True, WITH_TOTAL)
        if _exposes_a_small_layer(aggregate, layers):
            _withhold(own, amount != TOTAL, LEADS_BACK)
        _withhold_split(own, amount)
        reasons[aggregate.index] = own
    return reasons


def _hides(hidden: pd.DataFrame, whole: float, rules: Rules, also_unknown: float = 0) -> bool:
    """Whether a sum leaves each of its withheld terms uncertain, through its rounding and what no one node knows."""
    unknown = hidden["value"] * (1 - hidden["node_share"])
    rounding = 10.0 ** (np.floor(np.log10(whole)) + 1 - rules.digits) / 2 if whole > 0 else 0
    return bool((unknown.sum() - unknown + also_unknown + rounding >= rules.margin * hidden["value"]).all())


def _exposes_a_small_layer(aggregate: pd.DataFrame, layers: pd.DataFrame) -> bool:
    """Whether the aggregate is so like its layers that, without them, it leaves equations for a small one's flows."""

    def triads_per_weight(judged: pd.DataFrame) -> float:
        flux, total = (judged.loc[judged["amount"] == amount, "value"].sum() for amount in ("flux", TOTAL))
        return float(flux / total) if total else 0

    totals = layers[layers["amount"] == TOTAL]
    is_shown = totals["withheld"] == ""
    if (is_shown & (totals["links"] >= _SMALL_LAYER)).all():
        return False
    shown = layers[layers["layer"].isin(totals.loc[is_shown, "layer"])]
    return triads_per_weight(aggregate) < _LIKE_ITS_LAYERS * triads_per_weight(shown)


def _reasons(rows: pd.DataFrame, decided: "pd.Series[str]", amount: Any, triad: Any = 0) -> Array:
    """Return why this amount is withheld in each row's layer, or "" if it is shown."""
    wanted = pd.MultiIndex.from_frame(rows[_LAYER].assign(amount=amount, triad=triad))
    return decided.reindex(wanted, fill_value=UNCHECKED).to_numpy(object)


def _layers(layers: pd.DataFrame, decided: "pd.Series[str]", rules: Rules) -> pd.DataFrame:
    """Round each layer's total weight and weighted reciprocity, and blank those that are withheld."""
    has_amounts = (layers["weight"] > 0).to_numpy()
    of_total, of_split = (np.where(has_amounts, _reasons(layers, decided, name), "") for name in (TOTAL, MUTUAL_WEIGHT))
    shared = layers.assign(withheld=np.where(of_total != "", of_total, np.where(of_split != "", WITH_SPLIT, "")))
    _round(shared, has_amounts, ["weight", "weighted_reciprocity"], rules.digits)
    _blank(shared, of_total != "", ["weight"])
    _blank(shared, of_split != "", ["weighted_reciprocity"])
    return shared


def _motifs(motifs: pd.DataFrame, decided: "pd.Series[str]", rules: Rules) -> pd.DataFrame:
    """Round the figures of flux and intensity, and blank the withheld ones and all that would give them back."""
    is_amount = (motifs["statistic"] != "count").to_numpy()
    shared = motifs.assign(
        withheld=np.where(is_amount, _reasons(motifs, decided, motifs["statistic"], motifs["triad"]), "")
    )
    hidden = (shared["withheld"] != "").to_numpy()
    calibrated = ["calibrated_mean", "calibrated_std", "calibrated_z"]
    _round(shared, is_amount, ["observed", "share", "mean", "std", *_SCALE_FREE, *calibrated], rules.digits)
    _blank(shared, hidden, ["observed", "mean", "std", "calibrated_mean", "calibrated_std"])
    # The other shares would give the sum of the withheld amounts.
    families = [motifs[column] for column in (*_LAYER, "statistic")]
    _blank(shared, pd.Series(hidden, motifs.index).groupby(families).transform("any").to_numpy(), ["share"])
    # In a layer of few flows, even a z is an equation for them.
    _blank(shared, is_amount & (_reasons(motifs, decided, TOTAL) != ""), [*_SCALE_FREE, "p"])
    # A model that fits mutual links apart expects amounts in proportion to their weight.
    fits_apart = motifs["model"].isin([name for name, model in MODELS.items() if len(model.weight_parts) > 1])
    unscaled = is_amount & fits_apart.to_numpy() & (_reasons(motifs, decided, MUTUAL_WEIGHT) != "")
    _blank(shared, unscaled, ["mean", "std"])
    # A band that starts at 0 has z_low = -mean / std, so that a shown amount would give both back.
    starts_at_zero = np.isclose(-motifs["z_low"] * motifs["std"], motifs["mean"], rtol=1e-6, atol=0)
    _blank(shared, unscaled & ~hidden & starts_at_zero, ["z_low"])
    return shared


def _fits(fits: pd.DataFrame, decided: "pd.Series[str]") -> pd.DataFrame:
    """Round the figures of the weight models, and blank those of a withheld weight.

    A log-likelihood is a sum of log weights. As a whole number it fixes none within a factor of e.
    """
    lacks_total, lacks_split = (_reasons(fits, decided, name) != "" for name in (TOTAL, MUTUAL_WEIGHT))
    reasons = np.full(len(fits), "", object)
    is_weighted = np.zeros(len(fits), bool)
    for model in MODELS.values():
        rows = fits["part"].isin([part.name for part in model.weight_parts]).to_numpy()
        is_weighted |= rows
        _withhold(reasons, rows & lacks_total, WITH_TOTAL)
        if len(model.weight_parts) > 1:
            _withhold(reasons, rows & lacks_split, WITH_SPLIT)
    shared = fits.assign(withheld=reasons)
    shared["log_likelihood"] = fits["log_likelihood"].where(~is_weighted, fits["log_likelihood"].round())
    if "aic" in fits:
        shared["aic"] = fits["aic"].where(~is_weighted, 2 * (fits["aic"] / 2).round())
    _round(shared, is_weighted, ["residual"], 1)
    _blank(shared, reasons != "", ["log_likelihood", "aic", "residual"])
    return shared


def _quartiles(quartiles: pd.DataFrame, layers: pd.DataFrame, shown: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    """Make the quartiles of the layers' weights anew, from the values that are `shown`.

    A quartile is one layer's value or lies between two, so it is shown only if theirs are.
    Where it falls would also place a withheld value between its neighbours, unless several are withheld.
    """
    shared = quartiles.assign(withheld="").reset_index(drop=True)
    periods = layers[(layers["layer"] != AGGREGATE) & (layers["links"] > 0)].groupby("period").groups
    for row in shared.index[shared["quantity"].isin(["weight", "weighted_reciprocity"])]:
        quantity, members = str(shared.at[row, "quantity"]), periods[shared.at[row, "period"]]
        ranked = shown.loc[layers.loc[members, quantity].dropna().sort_values().index, quantity].to_numpy(float)
        places = np.array(list(QUARTILES.values())) * (len(ranked) - 1)
        below, above = ranked[np.floor(places).astype(int)], ranked[np.ceil(places).astype(int)]
        cuts = _rounded(below + (above - below) * (places % 1), rules.digits)
        if hidden := np.isnan(ranked).sum():
            cuts[[0, -1] if hidden >= rules.fewest_contributors else slice(None)] = np.nan
            shared.at[row, "withheld"] = LEADS_BACK
        shared.loc[row, list(QUARTILES)] = cuts
    return shared


def _ledger(ledger: pd.DataFrame, judged: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    """Blank the ledger's values, but for what was kept, where that is safe, and what was read, if it rounds alike.

    What was kept is the sum of all layers. Nothing is known of who is behind a loss, which may be one flow.
    """
    totals = judged[judged["amount"] == TOTAL]
    is_aggregate = totals["layer"] == AGGREGATE
    terms = totals[is_aggregate | ~totals["period"].isin(totals.loc[is_aggregate, "period"])]
    hidden = terms[terms["withheld"] != ""]
    item, value = ledger["item"].to_numpy(), ledger["value"].to_numpy(float)
    kept, rounded = terms["value"].sum(), _rounded(value, rules.digits)
    reasons = np.where(np.isnan(value) | (value == 0), "", UNCHECKED).astype(object)
    is_like_kept = np.isin(item, ["read", "kept"]) & (rounded == _rounded(np.array([kept]), rules.digits))
    reasons[item == "read"] = LEADS_BACK
    is_dominated = any(
        (terms["value"] * terms[share]).sum() > rules.greatest_share * kept
        for share in ("supplier_share", "user_share")
    )
    is_safe = len(hidden) < len(terms) and not is_dominated and _hides(hidden, kept, rules)
    reasons[is_like_kept] = "" if is_safe else LEADS_BACK
    return ledger.assign(value=np.where(reasons == "", rounded, np.nan), withheld=reasons)


def _audit(judged: pd.DataFrame, ledger: pd.DataFrame) -> pd.DataFrame:
    """List the layers' amounts and the ledger's values, each with its decision and the reason."""
    lines = ledger.assign(amount="ledger: " + ledger["item"].astype(object))
    parts = [part.reindex(columns=_AUDIT) for part in (judged, lines) if len(part)]
    audit = pd.concat(parts, ignore_index=True) if parts else judged[_AUDIT].copy()
    audit = audit.astype(dict.fromkeys(["triad", "links", "suppliers", "users"], "Int64"))
    audit["triad"] = audit["triad"].where(audit["triad"] > 0)
    audit.insert(len(_AUDIT) - 1, "decision", np.where(audit["withheld"] == "", "shown", "withheld"))
    return audit.rename(columns={"withheld": "reason"})


def _blank(table: pd.DataFrame, rows: Bools, columns: list[str]) -> None:
    for column in table.columns.intersection(columns):
        table[column] = np.where(rows, np.nan, table[column].to_numpy(float))


def _round(table: pd.DataFrame, rows: Bools, columns: list[str], digits: int) -> None:
    for column in table.columns.intersection(columns):
        values = table[column].to_numpy(float, copy=True)
        values[rows] = _rounded(values[rows], digits)
        table[column] = values


def _rounded(values: Floats, digits: int) -> Floats:
    """Round to significant digits."""
    sizes = np.where(np.isfinite(values) & (values != 0), np.abs(values), 1)
    places = np.minimum(digits - 1 - np.floor(np.log10(sizes)), 308)
    up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
    return np.asarray(np.round(values * up / down) * down / up)

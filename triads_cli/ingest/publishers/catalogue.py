"""What is known of each publisher's downloads. A new publisher is one more entry.

Headings are alternatives, best first, in any letter case and with or without spaces. Patterns must match a whole code
or name, in any case.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

Headings: TypeAlias = tuple[str, ...]

FILE_NAME = ""  # as the last of some headings: the file's name stands in for the column


class Choice(NamedTuple):
    """A column in which rows differ so that they do not belong together. Each period keeps one of its values."""

    item: str  # in the ledger, for the rows that are left out
    headings: Headings
    preferred: tuple[str, ...] = ()  # patterns, best first
    is_advice: bool = False  # its values can be added up, so users who select rows or name columns get them all


class PeriodColumns(NamedTuple):
    """A layout with one column for each period, and the headings under which it is read as two columns."""

    pattern: str  # of such a heading, with the period as its group
    period: str
    value: str


@dataclass(frozen=True, kw_only=True)
class Publisher:
    """One kind of download. It is recognised by its columns, the period aside, and by `signature`."""

    name: str
    columns: Mapping[str, Headings]  # by role; the source is the reporter, and the target its partner
    signature: str = ""  # a pattern that one heading matches
    node_codes: str = r"[\s\S]*"  # a pattern that they all match, where the headings alone could be anyone's
    names: Mapping[str, Headings] = field(default_factory=dict)  # of each role's codes
    code_lists: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # by kind, in the download's archive
    period_columns: PeriodColumns | None = None
    flow: Choice | None = None
    imports: str = ""  # the flows in which the partner supplies the reporter
    choices: tuple[Choice, ...] = ()
    parts: Headings = ()  # columns, such as the mode of transport, over which a link's rows are added up
    world: str = ""
    totals: str = ""
    groups: Mapping[str, str] = field(default_factory=dict)  # nodes or commodities that are totals beside a member
    non_countries: str = ""
    classification: Headings = ()  # the column that says in which system a row's commodity is coded
    even_codes: str = ""  # the classifications in which a code of odd length has lost its leading zero
    stem: Callable[[str], str] | None = None  # of a commodity's code, with which the codes of its parts start
    input_output: bool = False
    matrix: bool = False


EUROSTAT_PERIODS = PeriodColumns(r"(\d{4}(?:-?[A-Z]?\d\d?)*)", "TIME_PERIOD", "OBS_VALUE")

# Areas not elsewhere specified, bunkers, free zones and special categories. "Other Asia, nes" (490) is Taiwan.
_UN_NON_COUNTRIES = "129|221|290|47[123]|492|527|536|568|577|63[67]|697|83[789]|879|899"
_UN_BREAKDOWNS = {
    ("partner2Code", "2nd Partner Code"): "0",
    ("customsCode", "Customs Proc. Code"): "C00",
    ("motCode", "Mode of Transport Code"): "0",
    ("mosCode",): "0",
}
_EUROSTAT_WORLD = "WORLD|TOTAL|All countries of the world"
_EUROSTAT_TOTALS = (
    r"E[UA](\d\w*|_\w+)?|(INT|EXT)_\w+|\w+_(INTRA|EXTRA)|(Intra|Extra)-.*|European Union.*|Euro area.*"
    "|AFR|AME|ASI|ASI_NME|EUR|OCE"
)
_EUROSTAT_NON_COUNTRIES = r"Q[P-Z]|(\w+_)?(NSP|OTH)|High seas|Stores and provisions.*|.*not specified.*"
_EUROSTAT_FLOW = Choice("other flows", ("flow",), ("2|EXP(ORTS?)?", "1|IMP(ORTS?)?"))


def _fao_codes(subject: str, name: str) -> Headings:
    return (*(f"{subject} Code{system}" for system in ("", " (FAO)", " (M49)", " (CPC)", " (ISO3)", " (ISO2)")), name)


def _without_label(code: str) -> str:
    return code.partition(":")[0]


PUBLISHERS = (
    Publisher(
        name="UN Comtrade",
        columns={
            "source": ("reporterCode",),
            "target": ("partnerCode",),
            "layer": ("cmdCode", "Commodity Code"),
            "weight": ("primaryValue", "Trade Value (US$)", "Value"),
            "period": ("period", "refYear", "Year"),
        },
        names={
            "source": ("reporterDesc", "Reporter"),
            "target": ("partnerDesc", "Partner"),
            "layer": ("cmdDesc", "Commodity"),
        },
        flow=Choice(
            "other flows",
            ("flowCode", "Trade Flow Code"),
            ("X|2", "M|1", "DX", "FM", "RX|3", "RM|4", "XIP", "XOP", "MIP", "MOP"),
        ),
        imports="M|1|FM|RM|4|MIP|MOP",
        choices=(
            Choice("other types of trade", ("typeCode",)),
            *(Choice("parts of a total", headings, (f"{total}|",)) for headings, total in _UN_BREAKDOWNS.items()),
        ),
        parts=tuple(heading for headings in _UN_BREAKDOWNS for heading in headings),
        world="0+",
        totals="0?97|975",  # the EU and ASEAN
        non_countries=_UN_NON_COUNTRIES,
        classification=("classificationCode", "Classification"),
        even_codes="H.",
        stem=str,
    ),
    Publisher(
        name="FAOSTAT's trade matrix",
        columns={
            "source": _fao_codes("Reporter Country", "Reporter Countries"),
            "target": _fao_codes("Partner Country", "Partner Countries"),
            "layer": _fao_codes("Item", "Item"),
            "weight": ("Value",),
            "period": ("Year",),
        },
        names={"source": ("Reporter Countries",), "target": ("Partner Countries",), "layer": ("Item",)},
        period_columns=PeriodColumns(r"Y(\d{4})", "Year", "Value"),
        flow=Choice(
            "other flows and measures",
            ("Element",),
            ("Export Value", "Import Value", "Export Quantity", "Import Quantity"),
        ),
        imports="Import.*",
        choices=(Choice("other units", ("Unit",), ("1000 US.*", "t|tonnes")),),
        world="World|Total FAO",
        totals=r".*\(Total\)|European Union.*",
        groups={"China": "China, mainland"},
        non_countries=r"Unspecified( Area)?|Others \(adjustment\)",
    ),
    Publisher(
        name="CEPII's BACI",
        columns={"source": ("i",), "target": ("j",), "layer": ("k",), "weight": ("v",), "period": ("t",)},
        signature="q",
        node_codes=r"\d{1,3}",
        code_lists={"node": ("country_code", "country_name"), "layer": ("code", "description")},
        non_countries=_UN_NON_COUNTRIES,
    ),
    Publisher(
        name="Eurostat's trade in goods",
        columns={
            "source": ("reporter",),
            "target": ("partner",),
            "layer": ("product",),
            "weight": ("OBS_VALUE",),
            "period": ("TIME_PERIOD",),
        },
        names={"source": ("REPORTER",), "target": ("PARTNER",), "layer": ("PRODUCT",)},
        flow=_EUROSTAT_FLOW,
        imports=_EUROSTAT_FLOW.preferred[1],
        choices=(Choice("other measures", ("indicators",), ("VALUE_(IN_)?EUR(OS)?", "QUANTITY_.*KG")),),
        world=_EUROSTAT_WORLD,
        totals=_EUROSTAT_TOTALS,
        non_countries=_EUROSTAT_NON_COUNTRIES,
        stem=_without_label,
    ),
    Publisher(
        name="Eurostat's Comext",
        columns={
            "source": ("DECLARANT_ISO", "REPORTER"),
            "target": ("PARTNER_ISO", "PARTNER"),
            "layer": ("PRODUCT_NC",),
            "weight": ("VALUE_IN_EUROS", "VALUE_EUR"),
            "period": ("PERIOD",),
        },
        flow=_EUROSTAT_FLOW,
        imports=_EUROSTAT_FLOW.preferred[1],
        parts=("TRADE_TYPE", "STAT_REGIME", "STAT_PROCEDURE", "PRODUCT_SITC"),
        world=_EUROSTAT_WORLD,
        totals=_EUROSTAT_TOTALS,
        non_countries=_EUROSTAT_NON_COUNTRIES,
        stem=str,
    ),
    Publisher(
        name="Eurostat's trade in energy",
        columns={
            "source": ("geo",),
            "target": ("partner",),
            "layer": ("siec",),
            "weight": ("OBS_VALUE",),
            "period": ("TIME_PERIOD",),
        },
        # Only the name of the data set tells exports from imports.
        flow=Choice("other flows", ("DATAFLOW", "STRUCTURE_ID", FILE_NAME), (".*nrg_te_.*", ".*nrg_ti_.*")),
        imports="(?!.*nrg_te_).*",
        choices=(Choice("other units", ("unit",), ("TJ.*|Terajoule.*", "THS_T|Thousand tonnes")),),
        world=_EUROSTAT_WORLD,
        totals=_EUROSTAT_TOTALS,
        groups={  # of fuels, whose codes do not show their members
            "O4000XBIO": r"O4[1-6]\d\d.*",
            "O4100_TOT_4200-4500(XBIO)?": "O4100_TOT|O4[2-5]00",
            "C0000X0350-0370": r"C0[1-3]\d\d",
        },
        non_countries=_EUROSTAT_NON_COUNTRIES,
        stem=lambda code: _without_label(code).rstrip("0"),
    ),
    Publisher(
        name="Eurostat's FIGARO",
        columns={
            "source": ("c_orig+ind_ava", "c_orig+prd_ava"),
            "target": ("c_dest+ind_use", "c_dest+prd_use"),
            "weight": ("OBS_VALUE",),
            "period": ("TIME_PERIOD",),
        },
        choices=(Choice("other units", ("unit",), ("MIO_EUR",)),),
        totals=r"\w+_(CPA_)?TOTAL|(TOTAL|WORLD|EU27_2020)_.*",
        input_output=True,
    ),
    Publisher(
        name="Eurostat's FIGARO",
        columns={"source": ("icioiRow", "iciopRow"), "target": ("icioiCol", "iciopCol"), "weight": ("obsValue",)},
        input_output=True,
    ),
    Publisher(name="Eurostat's FIGARO", columns={}, signature="rowLabels", input_output=True, matrix=True),
    Publisher(
        name="the OECD's ICIO",
        columns={},
        signature=r"[A-Z]{3}_HFCE",
        totals="OUT|OUTPUT",
        input_output=True,
        matrix=True,
    ),
    Publisher(
        name="WIOD", columns={}, signature=r"\(industry-by-industry\)", totals="TOT_.*", input_output=True, matrix=True
    ),
    Publisher(
        name="the Freight Analysis Framework",
        columns={
            "source": ("dms_orig", "dms_origst"),
            "target": ("dms_dest", "dms_destst"),
            "layer": ("sctg2",),
            "weight": ("value",),
            "period": ("year",),
        },
        period_columns=PeriodColumns(r"value_(\d{4})", "year", "value"),
        # In imports (2) and exports (3), the zone at one end is a port.
        choices=(Choice("foreign trade", ("trade_type",), ("1",), is_advice=True),),
        parts=("dms_mode", "dist_band", "fr_orig", "fr_dest", "fr_inmode", "fr_outmode"),
    ),
)


// The triad report. The address holds the period, the layer, the baseline, the table's columns and the paper's statistic.

const layers = rowsOf(report.layers).map((layer, position) => Object.assign(layer, { position }));
const ownLayers = layers.filter(({ layer }) => layer !== report.aggregate);
const hasOneLayer = ownLayers.every(({ layer }) => layer === ownLayers[0].layer);
const statistics = Object.keys(report.statistics);
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

const period = () => chosen("period", report.periods, report.periods.at(-1));
const baseline = () => chosen("baseline", Object.keys(report.baselines));
const layersNow = () => matching(layers, { period: period() });
const fullTitle = (layer) => (layer.period ? `${layer.title} in ${layer.period}` : layer.title);

/** The layer that the address names, or else the one with the largest effect. */
const chosenLayer = () => layersNow().find(({ layer }) => layer === address().get("layer")) ?? layersNow()[0];

function baselineSwitch() {
  const options = Object.entries(report.baselines).map(([name, words]) => [name, capitalised(words)]);
  return buttonSwitch("baseline", "Baseline", options);
}

// Numbers, as sentences.py writes them

function ratioText(ratio) {
  if (ratio == null) return "";
  if (Math.abs(ratio - 1) > 0.0005 && Math.abs(ratio - 1) < 0.005) return ratio.toFixed(3);
  return ratio < 0.1 || ratio >= 100 ? amount(ratio) : ratio.toFixed(ratio < 1.495 ? 2 : ratio < 9.95 ? 1 : 0);
}

function intervalText({ low, ratio, high }) {
  if (low == null) return "";
  if (high == null) return low > 0 ? `at least ${ratioText(low)}` : "";
  return `${low >= 1.15 && low < 1.495 && ratio >= 1.495 ? low.toFixed(1) : ratioText(low)} to ${ratioText(high)}`;
}

const explainedText = (share) => (share == null ? "" : share >= 0.995 ? "all" : share < 0.005 ? "none" : `${Math.round(100 * share)}%`);
const zText = (z) => (z == null ? "" : (z < 0 ? "−" : "+") + Math.abs(z).toFixed(Math.abs(z) < 9.95 ? 1 : 0));

// Triads

const drawing = ({ triad, measure }) => byId("glyphs").content.querySelector(`[data-name="${triad || measure.replace(" ", "-")}"]`).cloneNode(true);

const topicLabel = (topic) => element("span", { class: "triad" }, element("b", {}, topic.triad || ""), drawing(topic), topic.pattern);

/** Runs of neighbouring items with the same heading, as [heading, items]. */
function grouped(items, heading) {
  const runs = [];
  for (const item of items) {
    if (runs.at(-1)?.[0] !== heading(item)) runs.push([heading(item), []]);
    runs.at(-1)[1].push(item);
  }
  return runs;
}

/** A layer's cell of the table of layers by triads, against the baseline of this name. */
function cellOf(layer, topic, name) {
  const { values, sizes, outcomes } = report.cells[name];
  const [value, size, outcome] = [values, sizes, outcomes].map((table) => table[layer.position][topic.position]);
  return { value, size, outcome: report.outcomes[outcome] };
}

const isFinding = (outcome) => outcome.endsWith("motif");
const VERDICTS = {
  untested: "not testable",
  none: "no finding",
  motif: "▲ more",
  "anti-motif": "▼ less",
  "weak motif": "△ more, weak",
  "weak anti-motif": "▽ less, weak",
};

// Layers by triads. A report of one layer has its periods as rows.

const maps = {};
const MAP_TOPICS = {
  closed: report.isCalibrated ? report.topics.filter((topic) => !topic.isOpen) : report.topics,
  counts: report.topics.filter((topic) => topic.measure !== "money"),
};
const mapColumns = () => chosen("columns", Object.keys(MAP_TOPICS));
const groupOf = (topic) => (report.isCalibrated ? topic.group : "Triads");

function mapRow(layer, topics) {
  const name = baseline();
  const cells = topics.map((topic) => cellOf(layer, topic, name));
  const drawn = cells.map(({ value, size, outcome }, i) => {
    const isFirst = i === 0 || groupOf(topics[i]) !== groupOf(topics[i - 1]);
    const look = { class: `cell ${outcome}${isFirst ? " first" : ""}`, title: `${topics[i].title}: ${VERDICTS[outcome]}` };
    if (isFinding(outcome)) look.style = `--depth: ${Math.min(62, 17 + 30 * size)}%`;
    return element("td", look, report.isCalibrated ? ratioText(value) : zText(value));
  });
  const reason = name === "degrees" || !layer.hasTriads ? layer.reason : `Not testable ${report.baselines[name]}.`;
  const isEmpty = cells.every(({ outcome }) => outcome === "untested" || (outcome === "none" && !layer.hasTriads));
  const target = link({ layer: layer.layer, period: layer.period, at: "layer" }, hasOneLayer ? layer.period : layer.title);
  const code = hasOneLayer || layer.name.includes(layer.layer) ? "" : element("span", { class: "code" }, layer.layer);
  return element(
    "tr",
    { "data-position": layer.position, "aria-current": layer === current },
    element("th", { class: "name", scope: "row" }, target, " ", code),
    element("td", { class: "number" }, amount(layer.links)),
    ...(isEmpty ? [element("td", { class: "reason", colspan: topics.length }, reason)] : drawn),
  );
}

function newMap(topics) {
  const groups = grouped(topics, groupOf);
  const columns = topics.map((topic) => ({
    heading: [drawing(topic), String(topic.triad || topic.measure)],
    title: topic.title,
    class: groups.some(([, members]) => members[0] === topic) ? "cell first" : "cell",
    value: (layer) => report.cells[baseline()].values[layer.position][topic.position],
    descending: true,
  }));
  const headings = groups.map(([title, members]) => element("th", { class: "first", colspan: members.length, scope: "colgroup" }, title));
  const container = element("div", {});
  const map = new Listing(container, {
    key: "map",
    noun: hasOneLayer ? "period" : "row",
    columns: [
      { heading: hasOneLayer ? "Period" : "Layer", class: "name", value: (layer) => (hasOneLayer ? layer.position : layer.name) },
      { heading: "Links", class: "number", value: (layer) => layer.links, descending: true },
      ...columns,
    ],
    head: element("tr", { class: "groups" }, element("th", {}), element("th", {}), ...headings),
    row: (layer) => mapRow(layer, topics),
    text: (layer) => (hasOneLayer ? layer.period : `${layer.name} ${layer.layer}`),
    names: (layer) => (hasOneLayer ? [layer.period] : [layer.layer, layer.name]),
  });
  const widths = ["name", "links", ...topics.map(() => "cell")].map((name) => element("col", { class: name }));
  container.querySelector("table").prepend(element("colgroup", {}, ...widths));
  return Object.assign(map, { container });
}

function showMap() {
  const columns = mapColumns();
  const topics = MAP_TOPICS[columns];
  const map = (maps[columns] ??= newMap(topics));
  map.fill(hasOneLayer ? ownLayers : layersNow());
  byId("map").replaceChildren(map.container);
  const triads = new Map(topics.filter((topic) => topic.triad).map((topic) => [topic.triad, topic]));
  byId("map-key").replaceChildren(...[...triads.values()].map((topic) => element("li", {}, topicLabel(topic))));
  const options = { period: hasOneLayer ? "" : period(), ...baselineOption(), statistic: columns === "counts" ? "count" : "" };
  if (report.isCalibrated) showCommand("map", { figure: "effects", ...options });
}

const baselineOption = () => (baseline() === "degrees" ? {} : { baseline: baseline() });

// Tables of ratios

/** A column that draws each row's ratio, low and high on one logarithmic scale, which holds all the ratios. */
function drawnColumn(rows) {
  const largest = Math.max(1, ...rows.filter(({ ratio }) => ratio).map(({ ratio }) => Math.max(ratio, 1 / ratio)));
  const reach = [2, 4, 10, 25].find((end) => end >= largest) ?? 10 ** Math.ceil(Math.log10(largest));
  const place = (ratio) => Math.max(0, Math.min(100, 50 + (50 * Math.log(ratio)) / Math.log(reach)));
  const at = (ratio, name, text = "") => element("span", { class: name, style: `left: ${place(ratio)}%` }, text);
  const scale = (...parts) => element("div", { class: "scale", "aria-hidden": true }, ...parts);
  const range = (low, high) => element("span", { class: "range", style: `left: ${place(low)}%; right: ${100 - place(high ?? Infinity)}%` });
  return {
    heading: scale(...[1 / reach, 1, reach].map((tick) => at(tick, "", amount(tick)))),
    class: "drawn",
    show: ({ ratio, low, high }) => (ratio == null || (!ratio && high == null) ? scale() : scale(range(low, high), ratio ? at(ratio, "point") : "")),
  };
}

const numbers = (heading, show, more = "") => ({ heading, show, class: `number ${more}` });

/** A table with a row for each {topic, outcome}, under the topics' headings. A column is {heading, class, show(row)}. */
function ratioTable(rows, columns) {
  const headings = columns.map((column) => element("th", { class: column.class, scope: "col" }, column.heading));
  const line = (row) => {
    const cells = columns.map((column) => element("td", { class: column.class }, column.show(row)));
    return element("tr", { class: row.outcome }, element("th", { scope: "row" }, topicLabel(row.topic)), ...cells);
  };
  const bodies = grouped(rows, (row) => row.topic.group).map(([title, members]) => {
    const heading = element("tr", { class: "group" }, element("th", { colspan: columns.length + 1, scope: "rowgroup" }, title));
    return element("tbody", {}, heading, ...members.map(line));
  });
  return element("table", { class: "ratios" }, element("thead", {}, element("tr", {}, element("th", {}), ...headings)), ...bodies);
}

function showTable(id, rows, columns) {
  if (!byId(id)) return;
  byId(id).hidden = rows.length === 0;
  byId(id).querySelector(".wide").replaceChildren(ratioTable(rows, columns));
}

// One layer

let current;

/** One of the rows that run on in a list of values. */
const rowAt = (place, fields, values) => Object.fromEntries(fields.map((field, i) => [field, values[place * fields.length + i]]));

/** A layer's rows of the table `effects`, without the groups in which nothing could be tested. */
function effectsOf(layer, name, details = detail(layer.position)) {
  if (!report.isCalibrated) return [];
  const rows = report.topics.map((topic) => {
    const { value, outcome } = cellOf(layer, topic, name);
    const effect = rowAt(topic.position, report.fields.effect, details.effects[name]);
    return { ...effect, topic, outcome, ratio: value, low: effect.ratio_low, high: effect.ratio_high };
  });
  return grouped(rows, (row) => row.topic.group).flatMap(([, members]) => (members.some((row) => row.outcome !== "untested") ? members : []));
}

function ratioColumns(rows) {
  return [
    numbers("Ratio", (row) => ratioText(row.ratio), "main"),
    numbers("95% interval", intervalText, "interval"),
    drawnColumn(rows),
    { heading: "Verdict", class: "verdict", show: (row) => VERDICTS[row.outcome] + (row.borderline ? " (borderline)" : "") },
    numbers("Adjusted p", (row) => amount(row.p_adjusted), "p"),
  ];
}

function layerFacts(layer) {
  return [
    layer.name !== layer.layer && `Code ${layer.layer}`,
    counted(layer.nodes, "node"),
    counted(layer.links, "link"),
    layer.weight != null ? `total weight ${amount(layer.weight, 3)}` : layer.isWithheld && "total weight withheld",
    layer.reciprocity != null && `${amount(100 * layer.reciprocity)}% of links are returned`,
  ].filter(Boolean);
}

function showLayer() {
  const layer = (current = chosenLayer());
  const details = detail(layer.position);
  const wanted = layers.find((each) => each.layer === address().get("layer"));
  const absence = wanted && wanted.layer !== layer.layer ? [`${wanted.title} has no links in ${layer.period}, so this is another layer.`] : [];
  for (const row of document.querySelectorAll("#map tbody tr")) row.setAttribute("aria-current", row.dataset.position === String(layer.position));
  byId("layer-name").textContent = fullTitle(layer);
  byId("layer-story").textContent = [...absence, ...details.sentences, ...details.notes].join(" ");
  byId("layer-facts").textContent = layerFacts(layer).join(" · ");

  const usual = effectsOf(layer, "degrees", details);
  const observed = numbers("Observed", (row) => amount(row.observed));
  const expected = (heading, of) => numbers(heading, (row) => amount(of(row)?.expected));
  showTable("effects", usual, [observed, expected("Expected", (row) => row), ...ratioColumns(usual)]);
  showCommand("effects", { layer: layer.layer, period: layer.period });

  const usualOf = (topic) => usual.find((row) => row.topic.position === topic.position);
  if (report.baselines.given) {
    const given = effectsOf(layer, "given", details);
    const words = report.baselines.given;
    const explained = numbers("Explained", (row) => explainedText(row.explained));
    const before = expected("Expected from degrees", (row) => usualOf(row.topic));
    showTable("given", given, [observed, before, expected(`Expected ${words}`, (row) => row), explained, ...ratioColumns(given).slice(0, -1)]);
    byId("given").hidden = usual.length === 0;
    byId("given").querySelector(".wide").hidden = given.length === 0;
    byId("given-notes").textContent = details.givenNotes.length ? `Some counts cannot be tested. ${details.givenNotes.join(" ")}` : "";
  }

  const checks = details.sensitivity.sort(([a], [b]) => a - b).map(([position, low, high, holds, failsWithout]) => {
    return { ...usualOf({ position }), low, high, holds, failsWithout };
  });
  showTable("sensitivity", checks, [
    numbers("Ratio", (row) => ratioText(row.ratio), "main"),
    numbers("Range in the repeats", intervalText, "interval"),
    drawnColumn(checks),
    { heading: "Holds", class: "holds", show: (row) => (row.holds ? "yes" : `not without ${row.failsWithout.replaceAll("; ", ", nor without ")}`) },
  ]);
}

/** Move through the table's rows as they are sorted and searched, going round at the ends. */
function step(by) {
  const { shown } = maps[mapColumns()];
  const at = shown.indexOf(current);
  const next = shown.at(at < 0 ? 0 : (at + by) % shown.length);
  if (next) go({ layer: next.layer, period: next.period });
}

/** A trend's panels stand in as many columns as the screen has room for. */
function drawTrend(id, spec, rows, options) {
  const [links, panels] = spec.vconcat;
  const columns = Math.max(1, Math.min(4, Math.floor(byId("layer").clientWidth / 262)));
  const shown = rows.some(({ ratio }) => ratio != null) ? rows : [];
  draw(id, { vconcat: [links, { ...panels, columns }], config: { legend: { columns: 2 * columns } } }, shown, { figure: "trend", ...options, ...baselineOption() });
}

function showTrend() {
  const { layer: code } = chosenLayer();
  const rows = matching(layers, { layer: code }).flatMap((layer) => {
    const size = { period: layer.period, links: layer.links };
    const effects = effectsOf(layer, baseline()).filter(({ topic }) => !topic.isOpen);
    return [size, ...effects.map(({ topic, ratio, low, high, outcome }) => ({ ...size, topic: topic.position, ratio, low, high, outcome }))];
  });
  drawTrend("trend", report.charts.trend, rows, { layer: code });
}

// Across layers

function showTypical() {
  const rows = matching(report.typical, { period: period(), baseline: baseline() }).map((row) => ({
    ...row,
    topic: report.topics.find(({ position }) => position === row.topic),
    outcome: !row.is_common ? "none" : row.above > row.below ? "motif" : "anti-motif",
    ratio: row.ratio_median,
    low: row.ratio_q1,
    high: row.ratio_q3,
  }));
  const table = ratioTable(rows, [
    numbers("Median ratio", (row) => ratioText(row.ratio), "main"),
    numbers("Middle half", intervalText, "interval"),
    drawnColumn(rows),
    ...(baseline() === "given" ? [numbers("Median explained", (row) => explainedText(row.explained_median))] : []),
    numbers("Layers tested", (row) => amount(row.tested)),
    numbers("With more", (row) => amount(row.above)),
    numbers("With less", (row) => amount(row.below)),
  ]);
  byId("typical-ratios").replaceChildren(rows.length ? table : "No layer could be tested.");
}

// The paper's figures

const statistic = () => chosen("statistic", statistics);

/** A layer's rows of the table `motifs` for the chosen statistic. */
function scoresOf(layer) {
  const { scores } = detail(layer.position);
  return report.models.flatMap((model, m) =>
    report.triads.map((triad, t) => {
      const row = rowAt((m * statistics.length + statistics.indexOf(statistic())) * report.triads.length + t, report.fields.score, scores);
      return { ...row, band: row.band ? report.outcomes[row.band] : null, triad, model, statistic: statistic(), name: layer.name };
    }),
  );
}

/** On a phone, a chart's panels stand one below the other, beside the triads' numbers and drawings alone. */
function fitted(spec) {
  const [triads, panels] = spec.hconcat;
  const room = byId("paper").clientWidth;
  if (room > 700) return spec;
  const width = Math.min(room - 90, 410);
  if (!triads.data) return { ...spec, hconcat: spec.hconcat.map((panel) => ({ ...panel, width })) };
  const drawings = { ...triads, width: 50, layer: triads.layer.slice(0, -1) };
  const stacked = panels.hconcat.map((panel) => ({ ...spec, hconcat: [drawings, { ...panel, width }] }));
  return { vconcat: stacked, resolve: spec.resolve, config: { legend: { columns: 2, labelLimit: 110 } } };
}

function showProfile() {
  const layer = chosenLayer();
  const options = { period: layer.period, statistic: statistic() };
  for (const name of document.querySelectorAll(".chosen-layer")) name.textContent = layer.title;
  const notes = layer.hasTriads ? (statistic() === "count" ? [] : detail(layer.position).paperNotes) : [layer.reason];
  byId("paper-notes").replaceChildren(...notes.map((note) => element("li", {}, `${layer.title}: ${note}`)));

  const scores = layer.hasTriads ? scoresOf(layer) : [];
  draw("profile", fitted(report.charts.profile), scores.filter(({ band }) => band), { layer: layer.layer, ...options, rule: "band" });
  const sum = layersNow().find((each) => each.layer === report.aggregate);
  const compared = scores.some(({ share }) => share != null) ? [...new Set([layer, sum ?? layer])] : [];
  draw("shares", fitted(report.charts.shares[statistic()]), compared.flatMap(scoresOf), { layer: compared.map((each) => each.layer), ...options });
}

function showPrevalence() {
  const options = { period: period(), statistic: statistic() };
  for (const name of ["prevalence", "deviations"]) {
    draw(name, fitted(report.charts[name]), matching(rowsOf(report[name]), options), { ...options, rule: "band" });
  }
  const cuts = { min: "Least", q1: "Lower quartile", median: "Median", q3: "Upper quartile", max: "Greatest" };
  const line = (tag, first, cells) => element("tr", {}, element("th", {}, first), ...cells.map((cell) => element(tag, { class: "number" }, cell)));
  const rows = matching(report.quartiles, { period: period() }).map((row) => {
    const cells = Object.keys(cuts).map((cut) => (row[cut] == null ? "withheld" : amount(row[cut], 3)));
    return line("td", capitalised(row.quantity.replace("_", " ")), cells);
  });
  const head = element("thead", {}, line("th", "Size of the layers", Object.values(cuts)));
  byId("quartiles").replaceChildren(element("table", {}, head, element("tbody", {}, ...rows)));
}

function showPeriod() {
  for (const story of document.querySelectorAll(".story")) story.hidden = story.dataset.period !== period();
  for (const words of document.querySelectorAll(".in-period")) words.textContent = period() && ` in ${period()}`;
}

// Each part follows its keys of the address, if the page has that part.

byId("contents").append(dropDown("period", "Period", report.periods.map((name) => [name, name]), report.periods.at(-1)));
const closedLabel = report.topics.some(({ measure }) => measure === "money") ? "Closed triads and money" : "Closed triads";
const columnOptions = report.isCalibrated ? [["closed", closedLabel], ["counts", "All 13 triads"]] : [];
byId("map-choices")?.append(baselineSwitch(), buttonSwitch("columns", "Columns", columnOptions));
for (const id of ["trend-choices", "typical-choices"]) byId(id)?.append(baselineSwitch());
byId("paper-choices").append(buttonSwitch("statistic", "Statistic", Object.entries(report.statistics)));
byId("previous").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));

const PARTS = [
  ["top", ["period"], showPeriod],
  ["layer", ["period", "layer"], showLayer],
  ["map", [...(hasOneLayer ? [] : ["period"]), "baseline", "columns"], showMap],
  ["trend", ["period", "layer", "baseline"], showTrend],
  ["typical", ["period", "baseline"], showTypical],
  ["typical-trend", ["baseline"], () => drawTrend("typical-trend", report.charts.typicalTrend, report.typicalTrend[baseline()])],
  ["profile", ["period", "layer", "statistic"], showProfile],
  ["prevalence", ["period", "statistic"], showPrevalence],
];
for (const [id, keys, show] of PARTS) if (byId(id)) onAddress(keys, show);

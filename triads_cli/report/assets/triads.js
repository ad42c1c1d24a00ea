
// The triad report: a map of layers by triads, and the charts that follow its switches and its chosen layer.

const LEADERS = 5;
const models = Object.keys(report.choices.model);
const statistics = Object.keys(report.choices.statistic);
const state = { model: report.leadModel, statistic: statistics[0], rule: Object.keys(report.choices.rule)[0], layer: null };

const allScores = rowsOf(report.motifs.scores);
const keyOf = ({ layer, model, statistic }) => `${model} ${statistic} ${layer}`;
const blocks = new Map(rowsOf(report.motifs.blocks).map((test, block) => [keyOf(test), block]));
const findings = new Map(rowsOf(report.findings).map((finding) => [keyOf(finding), finding]));
const aggregate = report.layers.find(({ layer }) => layer === report.aggregate);

const score = (row) => (state.rule === "verdict" ? row.calibrated_z : row.z);
const side = (row) => ({ motif: 1, "anti-motif": -1 })[row[state.rule]] ?? 0;

/** A layer's 13 rows of the table `motifs`; none where the model failed. */
function scoresOf({ layer, name }, model, statistic) {
  const block = blocks.get(keyOf({ layer, model, statistic }));
  if (block === undefined) return [];
  const rows = allScores.slice(block * 13, block * 13 + 13);
  return rows.map((row, i) => Object.assign(row, { triad: i + 1, name, model, statistic }));
}

// The map

function mapItem(layer) {
  const scores = scoresOf(layer, state.model, state.statistic);
  const finding = findings.get(keyOf({ ...state, layer: layer.layer }));
  const calibrated = state.rule === "verdict";
  const tested = scores.length > 0 && (!calibrated || finding.tested);
  const found = scores.filter(side);
  return {
    layer,
    scores: tested ? scores : [],
    failed: scores.length === 0,
    reason: scores.length ? `Not testable. ${finding.note}` : `Failed: ${layer.status}`,
    found: tested ? found.length : null,
    strength: Math.max(0, ...found.map((row) => Math.abs(score(row) ?? Infinity))),
    q: calibrated ? finding?.q : null,
  };
}

function signed(z) {
  const size = Math.abs(z);
  return (z < 0 ? "−" : "+") + (size < 9.95 ? size.toFixed(1) : size < 999.5 ? size.toFixed(0) : `${Math.round(size / 1000)}k`);
}

function mapCell(row) {
  const z = score(row);
  const classes = ["cell", side(row) ? row[state.rule] : "", state.rule === "verdict" && row.borderline ? "borderline" : ""];
  const depth = Math.min(62, 12 + 13 * Math.log1p(Math.abs(z ?? Infinity)));
  const text = !side(row) ? "·" : z == null ? (side(row) > 0 ? "+" : "−") : signed(z);
  const title = `${report.triads[row.triad - 1].description}: ${z == null ? "the samples do not vary" : `z = ${signed(z)}`}`;
  return element("td", { class: classes.join(" "), style: `--depth: ${depth}%`, title }, text);
}

function mapRow({ layer, scores, failed, reason, found, q }) {
  const why = { class: failed ? "reason failed" : "reason", colspan: report.triads.length, title: reason };
  return element(
    "tr",
    { click: () => visit(layer), "aria-current": layer === state.layer },
    element("td", { class: "name", title: layer.name }, element("button", {}, layer.title)),
    ...[layer.links, found, q].map((value) => element("td", { class: "number" }, amount(value))),
    ...(scores.length ? scores.map(mapCell) : [element("td", why, reason)]),
  );
}

function triadColumn({ triad, description }, i) {
  const drawing = document.querySelectorAll(".patterns .glyph")[i].cloneNode(true);
  const value = ({ scores: { [i]: row } }) => row && (score(row) ?? (side(row) ? side(row) * Infinity : null));
  return { heading: [drawing, String(triad)], title: `${triad}: ${description}`, class: "cell", value, descending: true };
}

const map = new Listing(byId("map"), {
  noun: "row",
  columns: [
    { heading: "Layer", class: "name", value: (item) => item.layer.name },
    { heading: "Links", class: "number", value: (item) => item.layer.links, descending: true },
    { heading: "Findings", class: "number findings", value: (item) => item.found, descending: true },
    { heading: "q", class: "number q", title: "q-value: the layer's p, allowing for the number of layers", value: (item) => item.q },
    ...report.triads.map(triadColumn),
  ],
  sortedBy: 2,
  row: mapRow,
  text: ({ layer, scores, reason }) => `${layer.name} ${layer.layer} ${scores.length ? "" : reason.split(/[.:]/)[0]}`,
});

// The chosen layer

function layerFacts(layer) {
  return [
    layer.name !== layer.layer && `Code ${layer.layer}`,
    counted(layer.nodes, "node"),
    counted(layer.links, "link"),
    layer.weight != null && `total weight ${amount(layer.weight, 3)}`,
    layer.reciprocity != null && `${amount(100 * layer.reciprocity)}% of links are returned`,
  ].filter(Boolean);
}

function layerNotes(layer) {
  const notes = models.map((model) => {
    const { note, tested } = findings.get(keyOf({ ...state, model, layer: layer.layer })) ?? {};
    return note && `${report.choices.model[model]}${tested ? "" : ", not testable"}. ${note}`;
  });
  return [layer.status !== "ok" && `Failed: ${layer.status}`, ...notes].filter(Boolean);
}

const position = () => map.shown.findIndex((item) => item.layer === state.layer);

function chooseLayer(layer) {
  state.layer = layer;
  const { statistic, rule } = state;
  const at = position();
  for (const row of map.body.rows) row.setAttribute("aria-current", row.sectionRowIndex === at);
  byId("layer-name").textContent = layer.title;
  byId("layer-facts").textContent = layerFacts(layer).join(" · ");
  byId("layer-notes").replaceChildren(...layerNotes(layer).map((note) => element("li", {}, note)));

  const scores = models.flatMap((model) => scoresOf(layer, model, statistic));
  draw("profile", report.charts.profile[rule], scores, { layer: layer.layer, statistic, rule });
  const compared = scores.length ? [...new Set([layer, aggregate ?? layer])] : [];
  const shares = compared.flatMap((each) => models.flatMap((model) => statistics.flatMap((name) => scoresOf(each, model, name))));
  draw("shares", report.charts.shares, shares, { layer: compared.map((each) => each.layer) });
}

function visit(layer) {
  chooseLayer(layer);
  byId("layer").scrollIntoView({ behavior: "smooth" });
}

/** Move through the map's rows as they are sorted and searched, going round at the ends. */
function step(by) {
  const item = map.shown.at((position() + by) % map.shown.length);
  if (item) chooseLayer(item.layer);
}

// The switches

function update() {
  const { statistic, rule } = state;
  map.fill(report.layers.map(mapItem).sort((a, b) => compare(a.strength, b.strength, -1)));
  byId("map").dataset.leads = rule;
  for (const node of document.querySelectorAll("[data-rule]")) node.hidden = node.dataset.rule !== rule;
  chooseLayer(state.layer ?? (map.shown.find((item) => item.layer !== aggregate) ?? map.shown[0]).layer);
  draw("prevalence", report.charts.prevalence, matching(report.prevalence, { statistic, rule }), { statistic, rule });
  draw("deviations", report.charts.deviations, matching(report.deviations, { statistic }), { statistic });
}

for (const [name, labels] of Object.entries(report.choices)) {
  if (name === "model" && report.layers.length === 1) continue; // only the map shows one model at a time
  const first = state[name];
  byId("switches").append(buttonSwitch(name, name, Object.entries(labels), first));
  onAddress([name], () => update((state[name] = chosen(name, Object.keys(labels), first))));
}
byId("previous").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));
update();

// The opening names the layers that head the map before anyone has touched it.
const leaders = map.shown.filter(({ layer, found }) => found && layer !== aggregate).slice(0, LEADERS);
byId("leaders")?.append(...leaders.map(({ layer }) => element("button", { click: () => visit(layer) }, layer.title)));

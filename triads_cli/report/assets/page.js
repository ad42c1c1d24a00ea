// What both reports share. The user's names reach the document only as text nodes and attribute values.

const report = JSON.parse(document.getElementById("report").textContent);
const ROWS_AT_ONCE = 100;
// Level 1 is errors only: Vega would warn of every chart layer that has no rows.
const EMBEDDING = { config: report.config, actions: false, renderer: "svg", logLevel: 1 };
const collator = new Intl.Collator("en", { numeric: true });

const byId = (id) => document.getElementById(id);

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

/** Rows from an object of equally long columns. */
function rowsOf(columns, start = 0, length = Object.values(columns)[0].length) {
  const entries = Object.entries(columns);
  return Array.from({ length }, (_, i) => Object.fromEntries(entries.map(([name, all]) => [name, all[start + i]])));
}

const matching = (rows, wanted) => rows.filter((row) => Object.keys(wanted).every((key) => row[key] === wanted[key]));

function amount(value, digits = 2) {
  if (value == null) return "";
  if (value !== 0 && Math.abs(value) < 1e-4) return value.toExponential(1);
  return value.toLocaleString("en", Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits });
}

const counted = (number, noun) => `${amount(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Lower case and without accents, so that "cote" finds "Côte". */
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

const shellWord = (word) => (/^[\w.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** Show, at the foot of the figure of that name, the command that writes it to a file. */
function showCommand(name, options) {
  const words = Object.entries({ figure: name, ...options }).flatMap(([option, values]) =>
    [values].flat().map((value) => `--${option} ${shellWord(String(value))}`),
  );
  const command = element("code", {}, `triads plot OUT ${words.join(" ")} -o ${name}.pdf`);
  byId(name).querySelector(".command")?.remove();
  byId(name).append(element("p", { class: "command" }, "For print: ", command));
}

/** Draw a chart in the figure of that name, if the page has it. */
async function draw(name, spec, rows, options = {}) {
  const figure = byId(name);
  if (!figure) return;
  if (!figure.querySelector(".chart")) figure.append(element("div", { class: "chart" }));
  showCommand(name, options);
  figure.hidden = rows.length === 0;
  if (figure.hidden) return;

  // Drawn aside and swapped in, so that the page does not jump and the latest request wins.
  const chart = (figure.latest = element("div", { class: "chart" }));
  const data = { values: structuredClone(rows) };
  const drawn = await vegaEmbed(chart, { ...spec, data }, EMBEDDING);
  if (figure.latest !== chart) return drawn.finalize();
  figure.drawn?.finalize();
  figure.drawn = drawn;
  figure.querySelector(".chart").replaceWith(chart);
}

/** A row of buttons of which one is pressed; nothing where there is no choice. */
function buttonSwitch(name, labels, chosen, choose) {
  const buttons = Object.entries(labels).map(([value, label]) => {
    const click = ({ target }) => {
      for (const button of buttons) button.setAttribute("aria-pressed", button === target);
      choose(value);
    };
    return element("button", { "aria-pressed": value === chosen, click }, label);
  });
  return buttons.length > 1 ? element("div", { class: "switch", role: "group", "aria-label": name }, ...buttons) : "";
}

/** Missing values go last in either direction. */
function compare(a, b, direction) {
  if (a == null || b == null) return (a == null) - (b == null);
  return direction * (typeof a === "string" ? collator.compare(a, b) : (a > b) - (a < b));
}

/**
 * A table that can be searched and sorted, and that builds its rows only as they are scrolled to.
 * A column is {heading, value(item), descending, class, title}; `row` makes an item's <tr>, `text` what is searched.
 */
class Listing {
  items = [];
  shown = [];

  constructor(container, { noun, columns, row, text, sortedBy }) {
    Object.assign(this, { noun, columns, row, text });
    const prompt = "Search by name or code";
    this.search = element("input", { type: "search", placeholder: prompt, "aria-label": prompt, input: () => this.refresh() });
    this.tally = element("span", { class: "muted", role: "status" });
    this.headings = columns.map((column) => {
      const button = element("button", { "aria-label": column.title }, ...[column.heading].flat());
      return element("th", { class: column.class, title: column.title, click: () => this.sort(column) }, button);
    });
    this.body = element("tbody", {});
    const table = element("table", {}, element("thead", {}, element("tr", {}, ...this.headings)), this.body);
    this.scroller = element("div", { class: "scroller", scroll: () => this.extendNearEnd() }, table);
    container.append(element("div", { class: "search" }, this.search, this.tally), this.scroller);
    this.sort(columns[sortedBy]);
  }

  /** Items that tie in the sorted column keep the order given here. */
  fill(items) {
    this.items = items;
    this.refresh();
  }

  sort(column) {
    this.direction = column === this.column ? -this.direction : column.descending ? -1 : 1;
    this.column = column;
    for (const heading of this.headings) heading.removeAttribute("aria-sort");
    this.headings[this.columns.indexOf(column)].setAttribute("aria-sort", this.direction > 0 ? "ascending" : "descending");
    this.refresh();
  }

  refresh() {
    const words = folded(this.search.value).split(/\s+/).filter(Boolean);
    const { value } = this.column;
    this.shown = this.items
      .filter((item) => words.every((word) => folded(this.text(item)).includes(word)))
      .sort((a, b) => compare(value(a), value(b), this.direction));
    this.tally.textContent = (words.length ? `${amount(this.shown.length)} of ` : "") + counted(this.items.length, this.noun);
    this.body.replaceChildren();
    this.scroller.scrollTop = 0;
    this.extend();
  }

  extend() {
    const built = this.body.rows.length;
    this.body.append(...this.shown.slice(built, built + ROWS_AT_ONCE).map(this.row));
  }

  extendNearEnd() {
    const { scrollTop, scrollHeight, clientHeight } = this.scroller;
    if (scrollTop + 3 * clientHeight > scrollHeight) this.extend();
  }
}

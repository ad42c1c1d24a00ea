// What both reports share. The user's names reach the document only as text nodes and attribute values.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("report").textContent);
const detailLines = byId("details").textContent.split("\n");
const detail = (position) => JSON.parse(detailLines[position]);

/** A new element. An attribute that is a function listens for the event of that name. */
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
function rowsOf(columns) {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, i) => {
    const row = {};
    for (const name of names) row[name] = columns[name][i];
    return row;
  });
}

const matching = (rows, wanted) => rows.filter((row) => Object.keys(wanted).every((key) => row[key] === wanted[key]));

// Words and numbers

const wholeNumbers = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** Whole from 100 upwards, and with so many significant digits below. */
function amount(value, digits = 2) {
  if (value == null) return "";
  if (value !== 0 && Math.abs(value) < 1e-4) return value.toExponential(1);
  return Math.abs(value) >= 100 ? wholeNumbers.format(value) : String(Number(value.toPrecision(digits)));
}

const counted = (number, noun) => `${amount(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Lower case and without accents, so that "cote" finds "Côte". */
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();

// The address. All that a reader chooses is kept after its #, so a view can be mailed, reloaded and gone back to.
// `at` is the id of the section in view.

const address = () => new URLSearchParams(location.hash.slice(1));
const followers = [];

/** The address's value for a key if that is among the allowed ones, and otherwise the fallback. */
function chosen(key, allowed, fallback = allowed[0]) {
  const value = address().get(key);
  return allowed.includes(value) ? value : fallback;
}

/** Call `show` now, and again whenever one of these keys of the address changes. */
function onAddress(keys, show) {
  let shown;
  const follow = () => {
    const wanted = JSON.stringify(keys.map((key) => address().get(key)));
    if (wanted === shown) return;
    shown = wanted;
    show();
  };
  followers.push(follow);
  follow();
}

const followAddress = () => followers.forEach((follow) => follow());

/** Change some keys of the address; an empty value removes one. With `replace`, Back does not stop at the old view. */
function go(changes, { replace = false } = {}) {
  const next = address();
  const at = document.activeElement.closest("section[id]")?.id;
  for (const [key, value] of Object.entries({ at, ...changes })) {
    if (value == null || value === "") next.delete(key);
    else next.set(key, value);
  }
  history[replace ? "replaceState" : "pushState"](null, "", `#${next}`);
  followAddress();
}

/** A link that changes these keys of the address. Templates write theirs as href="#at=methods". */
const link = (changes, ...children) => element("a", { href: `#${new URLSearchParams(changes)}` }, ...children);

function showSection() {
  const section = byId(address().get("at"));
  section?.setAttribute("tabindex", -1);
  section?.focus({ preventScroll: true });
  section?.scrollIntoView();
}

addEventListener("click", (event) => {
  const target = event.target.closest('a[href^="#"]');
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const changes = Object.fromEntries(new URLSearchParams(target.hash.slice(1)));
  go(changes);
  if (changes.at) showSection();
});
addEventListener("popstate", followAddress);
// After a reload or Back, the browser knows better where the reader was.
addEventListener("load", () => performance.getEntriesByType("navigation")[0]?.type === "navigate" && showSection());

// Controls. Each keeps one key of the address. `options` are [value, label] pairs; one alone gives no control.

function buttonSwitch(key, title, options) {
  if (options.length < 2) return "";
  const values = options.map(([value]) => value);
  const buttons = options.map(([value, label]) => element("button", { click: () => go({ [key]: value }) }, label));
  onAddress([key], () => buttons.forEach((button, i) => button.setAttribute("aria-pressed", values[i] === chosen(key, values))));
  return element("div", { class: "switch", role: "group", "aria-label": title }, ...buttons);
}

function dropDown(key, title, options, fallback) {
  if (options.length < 2) return "";
  const items = options.map(([value, label]) => element("option", { value }, label));
  const select = element("select", { "aria-label": title, change: () => go({ [key]: select.value }) }, ...items);
  onAddress([key], () => (select.value = chosen(key, options.map(([value]) => value), fallback)));
  return element("label", {}, title, select);
}

// Charts

// Level 1 is errors only: Vega would warn of every chart layer that has no rows.
const EMBEDDING = { config: report.config, actions: false, renderer: "svg", logLevel: 1 };
const shellWord = (word) => (/^[\w.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** Show, at the foot of the element with this id, the command that writes its figure to a file. */
function showCommand(id, options) {
  const all = { figure: id, ...options };
  const words = Object.entries(all).flatMap(([option, values]) =>
    [values].flat().filter((value) => value != null && value !== "").map((value) => `--${option} ${shellWord(String(value))}`),
  );
  const command = element("code", {}, `triads plot OUT ${words.join(" ")} -o ${all.figure}.pdf`);
  byId(id).querySelector(".command")?.remove();
  byId(id).append(element("p", { class: "command" }, "As a file: ", command));
}

/** Draw a chart in the figure with this id, if the page has it. Without rows, the figure is hidden. */
async function draw(id, spec, rows, options = {}) {
  const figure = byId(id);
  if (!figure) return;
  if (!figure.querySelector(".chart")) figure.append(element("div", { class: "chart" }));
  showCommand(id, options);
  figure.hidden = rows.length === 0;
  if (figure.hidden) return;

  // Drawn aside and swapped in, so that the page does not jump and the latest request wins.
  const chart = (figure.latest = element("div", { class: "chart" }));
  await new Promise((resolve) => setTimeout(resolve, 30)); // the text and the tables need not wait for the charts
  if (figure.latest !== chart) return;
  const drawn = await vegaEmbed(chart, { ...spec, data: { values: structuredClone(rows) } }, EMBEDDING);
  if (figure.latest !== chart) return drawn.finalize();
  figure.drawn?.finalize();
  figure.drawn = drawn;
  figure.querySelector(".chart").replaceWith(chart);
}

// Tables

const FIRST_ROWS = 20;
const MORE_ROWS = 200;
const collator = new Intl.Collator("en", { numeric: true });

/** Missing values go last in either direction. */
function compare(a, b, direction) {
  if (a == null || b == null) return (a == null) - (b == null);
  return direction * (typeof a === "string" ? collator.compare(a, b) : (a > b) - (a < b));
}

/**
 * A table that can be searched and sorted. It shows its first rows, more on request, and all of them in print.
 *
 * A column is {heading, value(item), descending, class, title}. `row(item)` makes a <tr>. `text(item)` is what is
 * searched. `names(item)` lists codes and names, the most telling first: an item with the very name sought comes first.
 * The items start in their given order. `head` is a <tr> above the headings.
 * The search, the order and the number of rows are kept in the address, under names that start with `key`.
 */
class Listing {
  items = [];

  constructor(container, { noun, columns, row, text, names, head = "", key = container.id }) {
    Object.assign(this, { noun, columns, row, text, names });
    this.keys = Object.fromEntries(["search", "sort", "rows"].map((part) => [part, `${key}-${part}`]));
    const prompt = "Search by name or code";
    const input = () => go({ [this.keys.search]: this.search.value, [this.keys.rows]: null }, { replace: true });
    this.search = element("input", { type: "search", placeholder: prompt, "aria-label": prompt, input });
    this.tally = element("span", { class: "muted", role: "status" });
    this.headings = columns.map((column, i) => {
      const button = element("button", { "aria-label": column.title, click: () => this.sortBy(i) }, ...[column.heading].flat());
      return element("th", { class: column.class, title: column.title, scope: "col" }, button);
    });
    this.body = element("tbody", {});
    this.more = element("button", { class: "more", click: () => this.showMore() });
    const table = element("table", {}, element("thead", {}, head, element("tr", {}, ...this.headings)), this.body);
    container.classList.add("listing");
    container.append(element("div", { class: "search" }, this.search, this.tally), element("div", { class: "rows" }, table), this.more);
    onAddress([this.keys.search, this.keys.sort], () => this.refresh());
    onAddress([this.keys.rows], () => this.build());
    addEventListener("beforeprint", () => this.build(Infinity));
    addEventListener("afterprint", () => this.build());
  }

  /** Items that tie in the sorted column keep the order given here. */
  fill(items) {
    this.items = items;
    this.refresh();
  }

  /** The sorted column's position and 1 or -1, if one is sorted. The address has them as in "3-down". */
  get order() {
    const [position, way] = (address().get(this.keys.sort) ?? "").split("-");
    if (/^\d+$/.test(position) && this.columns[position]) return [Number(position), way === "down" ? -1 : 1];
    return [];
  }

  sortBy(position) {
    const [sorted, direction] = this.order;
    const down = position === sorted ? direction > 0 : this.columns[position].descending;
    go({ [this.keys.sort]: `${position}-${down ? "down" : "up"}` });
  }

  refresh() {
    const query = address().get(this.keys.search) ?? "";
    if (this.search.value !== query) this.search.value = query;
    const [position, direction] = this.order;
    this.headings.forEach((heading, i) => {
      if (i === position) heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      else heading.removeAttribute("aria-sort");
    });
    const value = this.columns[position]?.value;
    const sorted = value ? [...this.items].sort((a, b) => compare(value(a), value(b), direction)) : this.items;
    this.shown = folded(query) ? this.found(sorted, folded(query)) : sorted;
    this.tally.textContent = (folded(query) ? `${amount(this.shown.length)} of ` : "") + counted(this.items.length, this.noun);
    this.body.replaceChildren();
    this.build();
  }

  /** The items that hold every word: those of that very name, then those with a name that starts so, then the rest. */
  found(items, query) {
    const words = query.split(/\s+/);
    const hits = items.flatMap((item) => {
      const text = folded(this.text(item));
      if (!words.every((word) => text.includes(word))) return [];
      const names = this.names(item).map(folded);
      const exact = names.indexOf(query);
      return { item, rank: exact >= 0 ? exact : names.length + !names.some((name) => name.startsWith(query)) };
    });
    return hits.sort((a, b) => a.rank - b.rank).map(({ item }) => item);
  }

  build(wanted = Math.max(Number(address().get(this.keys.rows)) || 0, this.shown.length > 2 * FIRST_ROWS ? FIRST_ROWS : Infinity)) {
    const built = this.body.childElementCount;
    for (let extra = built - wanted; extra > 0; extra--) this.body.lastChild.remove();
    for (const item of this.shown.slice(built, wanted)) this.body.append(this.row(item));
    const left = this.shown.length - this.body.childElementCount;
    this.more.hidden = left === 0;
    this.more.textContent = left > MORE_ROWS ? `Show ${MORE_ROWS} more of the other ${amount(left)}` : `Show the other ${amount(left)}`;
  }

  showMore() {
    const built = this.body.childElementCount;
    go({ [this.keys.rows]: built + MORE_ROWS }, { replace: true });
    this.body.rows[built].querySelector("a")?.focus({ preventScroll: true });
  }
}

// Paper cannot be unfolded. The licences alone stay shut.
let unfolded = [];
addEventListener("beforeprint", () => {
  unfolded = [...document.querySelectorAll("details:not([open], #licences)")];
  for (const part of unfolded) part.open = true;
});
addEventListener("afterprint", () => unfolded.forEach((part) => (part.open = false)));

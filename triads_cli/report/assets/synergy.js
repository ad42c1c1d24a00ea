
// The synergy report: the signal, and the best triples and links at a chosen region and lag.

/** A labelled drop-down list, which calls `choose` with the position of its first and of every later choice. */
function picker(name, labels, choose) {
  const options = labels.map((label) => element("option", {}, label));
  const select = element("select", { change: () => choose(select.selectedIndex) }, ...options);
  choose(0);
  return labels.length > 1 ? [element("label", {}, name, select)] : [];
}

const field = (heading, name, more) => ({ heading, value: (row) => row[name], ...more });
const numeric = (heading, name, more) => field(heading, name, { class: "number", ...more });

function listing(id, noun, fields) {
  const columns = [numeric("Rank", "rank"), ...fields];
  const names = columns.filter((column) => !column.class);
  const cell = (column, row) => element("td", { class: column.class }, column.class ? amount(column.value(row)) : column.value(row));
  return new Listing(byId(id), {
    noun,
    columns,
    sortedBy: 0,
    row: (row) => element("tr", {}, ...columns.map((column) => cell(column, row))),
    text: (row) => names.map((column) => column.value(row)).join(" "),
  });
}

const triples = listing("triples", "triple", [
  numeric("Mean p", "p"),
  field("Product", "product"),
  field("First technology", "technology_a"),
  numeric("First link’s p", "p_a"),
  field("Second technology", "technology_b"),
  numeric("Second link’s p", "p_b"),
  numeric("Countries", "countries", { descending: true }),
]);

const links = listing("best-links", "link", [
  numeric("Mean p", "p"),
  field("Technology", "technology"),
  field("Product", "product"),
  numeric("Assist", "assist", { descending: true }),
]);

function showTriples({ region, lag, best }) {
  triples.fill(best);
  showCommand("triples", { region, lag });
}

function showLinks(lag) {
  links.fill(report.links[lag]);
  draw("links", report.charts.links, rowsOf(report.cells[lag]), { lag });
}

const lags = Object.keys(report.links).sort((a, b) => a - b);
const selections = report.signal.map(({ name, lag }) => `${name}, lag ${lag}`);
byId("triple-choice").append(...picker("Region and lag", selections, (i) => showTriples(report.signal[i])));
byId("link-choice").append(...picker("Lag", lags, (i) => showLinks(lags[i])));
draw("signal", report.charts.signal, report.signal.map(({ best, ...row }) => row));

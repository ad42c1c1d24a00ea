// The synergy report: a region's countries, the strongest links, the paper's figures and the best triples.

const field = (heading, name, more) => ({ heading, value: (row) => row[name], ...more });
const numeric = (heading, name, more) => field(heading, name, { class: "number", ...more });
const distinct = (values) => [...new Set(values)];

/** A listing whose rows are searched by their product and technologies. A column may `show` other than its value. */
function listing(id, noun, columns, isLeading = () => false) {
  const titles = (row) => [row.product, row.technology, row.technology_a, row.technology_b].filter(Boolean);
  const content = (column, row) => column.show?.(row) ?? (column.class ? amount(column.value(row)) : column.value(row));
  const cells = (row) => columns.map((column) => element("td", { class: column.class }, content(column, row)));
  return new Listing(byId(id), {
    noun,
    columns,
    row: (row) => element("tr", { class: isLeading(row) ? "leading" : null }, ...cells(row)),
    text: (row) => titles(row).join(" "),
    names: (row) => titles(row).flatMap((title) => title.split(": ")),
  });
}

/** Add a drop-down list to a row of controls, and return what tells its present value. */
function control(id, key, title, options) {
  byId(id).append(dropDown(key, title, options));
  return () => chosen(key, options.map(([value]) => value));
}

function lagControl(id, key, lags = report.lags) {
  const value = control(id, key, "Lag", lags.map((lag) => [String(lag), String(lag)]));
  return () => Number(value());
}

if (report.regions.length) {
  const scores = rowsOf(report.scores);
  const region = control("region-choice", "region", "Region", report.regions.map((region) => [region, region]));
  const lag = lagControl("region-choice", "region-lag");
  onAddress(["region", "region-lag"], () => {
    const view = { region: region(), lag: lag() };
    byId("region-name").textContent = `${view.region}, at lag ${view.lag}`;
    draw("region", report.charts.region, matching(scores, view), view);
  });
}

{
  const columns = [
    field("Technology", "technology"),
    field("Product", "product"),
    numeric("Correlation", "correlation", { descending: true }),
    numeric("Adjusted p", "p_adjusted"),
    field("Validated", "validated", { descending: true, show: (row) => (row.validated ? "yes" : "no") }),
  ];
  const table = listing("strongest", "link", columns, (row) => row.validated);
  const links = rowsOf(report.links);
  const lag = lagControl("link-choice", "link-lag");
  onAddress(["link-lag"], () => table.fill(matching(links, { lag: lag() })));
}

{
  const lag = lagControl("year-choice", "year-lag", distinct([...report.lags, ...report.years.map((row) => row.lag)]));
  onAddress(["year-lag"], () => draw("years", report.charts.years, matching(report.years, { lag: lag() }), { lag: lag() }));
  draw("signal", report.charts.signal, report.signal);
}

{
  const regions = distinct(report.maps.map((view) => view.region));
  const region = control("map-choice", "map", "Region", regions.map((region) => [region, region || "all links"]));
  const lag = lagControl("map-choice", "map-lag");
  onAddress(["map", "map-lag"], () => {
    const view = { region: region(), lag: lag() };
    const { chart, technology, product, share, validated } = detail(matching(report.maps, view)[0].detail);
    const cell = (i) => ({ technology: technology[Math.floor(i / product.length)], product: product[i % product.length] });
    draw("links", chart, share.map((_, i) => ({ ...cell(i), share: share[i], validated: validated[i] })), view);
  });
}

{
  const columns = (p, heading) => [
    numeric("Rank", "rank"),
    numeric("Mean p", "p"),
    field("Product", "product"),
    field("First technology", "technology_a"),
    numeric(`Its link’s ${heading}`, `${p}_a`),
    field("Second technology", "technology_b"),
    numeric(`Its link’s ${heading}`, `${p}_b`),
    numeric("Countries", "countries", { descending: true }),
  ];
  const thinnest = field("Thinnest support", "thinnest_value", { show: (row) => row.thinnest });
  const tables = {
    scan: listing("scan", "triple", [...columns("p_adjusted", "adjusted p"), thinnest]),
    listed: listing("listed", "triple", columns("p", "mean p")),
  };
  const key = ({ region, lag }) => `${region}@${lag}`;
  const options = report.rankings.map((view) => [key(view), `${view.name}, lag ${view.lag}`]);
  const wanted = control("triple-choice", "triples", "Region and lag", options);
  onAddress(["triples"], () => {
    const view = report.rankings.find((view) => key(view) === wanted());
    const rows = detail(view.detail);
    const shown = rows.thinnest ? "scan" : "listed";
    for (const id of Object.keys(tables)) byId(id).hidden = id !== shown;
    tables[shown].fill(rowsOf(rows));
    showCommand("triples", { region: view.region, lag: view.lag });
  });
}

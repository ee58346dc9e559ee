// Builds the page from the data embedded in it.

const samples = JSON.parse(byId("sample-data").textContent);
const viewer = new Viewer(overview.colours);
const gallery = new Gallery(samples, (sample) => viewer.open(sample));

/** A cell under the heading "id" opens its sample, if that is on the page. */
function tableCell(text, heading) {
  const sample = heading === "id" && samples.find((each) => each.id === text);
  if (!sample) return element("td", {}, text);
  const link = element("a", { href: "#samples", onclick: () => gallery.choose(sample) }, text);
  return element("td", {}, link);
}

function tableCard({ title, head, rows, numeric, wide }) {
  const card = element("div", { className: wide ? "card wide" : "card" }, element("h2", {}, title));
  if (!rows.length) return card;
  const table = element(
    "table",
    { className: numeric ? "numeric" : "" },
    element("tr", {}, ...head.map((text) => element("th", {}, text))),
    ...rows.map((row) => element("tr", {}, ...row.map((text, i) => tableCell(text, head[i])))),
  );
  card.append(element("div", { className: "rows" }, table));
  return card;
}

function headline([label, value]) {
  return element("div", {}, element("dt", { className: "faint" }, label), element("dd", {}, value));
}

document.title = byId("title").textContent = overview.title;
byId("figures").append(...Object.entries(overview.figures).map(headline));
byId("charts").append(...overview.charts.map(chartCard), ...overview.leading.map(tableCard));
byId("samples").classList.toggle("single", overview.total === 1);
byId("tables").append(...overview.tables.map(tableCard));
byId("selection").textContent =
  samples.length < overview.total
    ? `${samples.length} of ${overview.total.toLocaleString("en")}: ${overview.selection}.`
    : `All ${samples.length}, ${overview.order}.`;

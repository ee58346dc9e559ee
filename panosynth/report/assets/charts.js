// Line charts in SVG. A click on the legend hides a line, and the axes follow the rest.

const LINE_COLOURS = [
  "#5cb8ff", "#ffb454", "#6fdc9c", "#ff7eb0", "#b79cff", "#5fe0dc", "#e6dd6a", "#ff8a6b",
];
const MARGIN = { left: 50, right: 14, top: 10, bottom: 36 };

function svgElement(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function logTicks(low, high) {
  const factors = high / low > 500 ? [1] : [1, 2, 5];
  const values = [];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power++) {
    values.push(...factors.map((factor) => factor * 10 ** power));
  }
  const inside = values.filter((value) => low <= value && value <= high);
  return inside.length > 1 ? inside : ticks(low, high, 5);
}

/** Maps values onto pixels `from` to `to`, and lists the ticks. */
function axis(low, high, from, to, kind) {
  if (!(high > low)) high = low + 1;
  const warp = { linear: (value) => value, log: Math.log, root: Math.sqrt }[kind];
  const at = (value) => from + ((to - from) * (warp(value) - warp(low))) / (warp(high) - warp(low));
  if (kind === "root") return { at, ticks: [0, 2, 10, 25, 50, 100].filter((v) => v <= high) };
  const count = Math.max(5, Math.abs(to - from) / 55);
  return { at, ticks: kind === "log" ? logTicks(low, high) : ticks(low, high, count) };
}

function drawChart(svg, chart, lines) {
  svg.replaceChildren();
  if (!lines.length) return;
  const right = svg.clientWidth - MARGIN.right;
  const bottom = svg.clientHeight - MARGIN.bottom;
  const xs = lines.flatMap((line) => line.xs);
  const top = 1.05 * Math.max(...lines.flatMap((line) => line.ys));
  const x = axis(Math.min(...xs), Math.max(...xs), MARGIN.left, right, chart.x_scale);
  const y = axis(0, top, bottom, MARGIN.top, top > 25 ? chart.y_scale : "linear");
  const label = (text, attributes) =>
    svg.append(svgElement("text", { "text-anchor": "middle", ...attributes }, text));

  for (const value of y.ticks) {
    const level = y.at(value);
    svg.append(svgElement("line", { x1: MARGIN.left, x2: right, y1: level, y2: level }));
    label(short(value), { x: MARGIN.left - 6, y: level + 4, "text-anchor": "end" });
  }
  for (const value of x.ticks) label(short(value), { x: x.at(value), y: bottom + 15 });
  label(chart.x_label, { x: (MARGIN.left + right) / 2, y: bottom + 31 });
  label(chart.y_label, { transform: `translate(10 ${(MARGIN.top + bottom) / 2}) rotate(-90)` });

  for (const { xs, ys, colour } of lines) {
    const points = xs.map((value, i) => `${x.at(value)},${y.at(ys[i])}`).join(" ");
    const isHistogram = ys[0] === 0 && ys.at(-1) === 0 && xs[0] === xs[1];
    const fill = isHistogram ? `${colour}22` : "none";
    svg.append(svgElement("polyline", { points, fill, stroke: colour, "stroke-width": 1.6 }));
  }
}

function chartCard(chart) {
  const lines = Object.entries(chart.series).map(([name, [xs, ys]], i) => {
    return { name, xs, ys, colour: LINE_COLOURS[i % LINE_COLOURS.length], shown: true };
  });
  const svg = svgElement("svg", { role: "img", "aria-label": chart.title });
  const draw = () => drawChart(svg, chart, lines.filter((line) => line.shown));
  const legend = lines.map((line) => {
    const button = element("button", { title: "Show or hide" }, `● ${line.name}`);
    button.style.color = line.colour;
    button.onclick = () => {
      line.shown = !line.shown;
      button.setAttribute("aria-pressed", line.shown);
      draw();
    };
    return button;
  });
  const card = element("div", { className: "card" }, element("h2", {}, chart.title), svg);
  card.append(element("div", { className: "legend" }, ...legend));
  new ResizeObserver(draw).observe(card);
  return card;
}

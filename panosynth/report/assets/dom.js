// Small helpers. Names from the data only ever become text nodes, never markup.

const byId = (id) => document.getElementById(id);
const overview = JSON.parse(byId("overview-data").textContent);

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const faint = (text) => element("span", { className: "faint" }, text);

/** Fill a select, keeping its choice if that is still on offer. `all` labels an empty value. */
function offer(select, values, all) {
  const chosen = select.value;
  select.replaceChildren(...values.filter(Boolean).map((value) => new Option(value, value)));
  if (all) select.prepend(new Option(all, ""));
  select.selectedIndex = Math.max(0, [...select.options].findIndex((o) => o.value === chosen));
}

/** At most about `count` round values from `low` to `high`. */
function ticks(low, high, count) {
  const least = (high - low) / count;
  const unit = 10 ** Math.floor(Math.log10(least));
  const step = unit * [1, 2, 5, 10].find((factor) => unit * factor >= least);
  const values = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) values.push(n * step);
  return values;
}

const short = (value) => (value + 0).toLocaleString("en", { maximumSignificantDigits: 5 });

// Building the page. Strings only ever become text nodes, so no result can inject markup.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) node.append(child);
  }
  return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function replace(node, ...children) {
  node.replaceChildren();
  fill(node, {}, children);
}

// A line of arguments, which breaks between them and not at their hyphens.
const argumentLine = (text) =>
  html("code", {}, text.split(" ").map((word, i) => [i > 0 && " ", html("span", {}, word)]));

const whole = (count) => count.toLocaleString("en");

// Three significant digits, as on the console.
function brief(value) {
  if (value === undefined) return "";
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e6)) return value.toExponential(2).replace(/\.?0+e/, "e");
  return String(size >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
}

// 0% or 100% only where the share is exactly that.
function percent(share) {
  if (share === undefined) return "";
  if (share === 0 || share === 1) return `${100 * share}%`;
  return `${Math.min(99.9, Math.max(0.1, 100 * share)).toFixed(1)}%`;
}

// The first `textColumns` align on the left, and the others hold numbers.
function figures(heads, rows, textColumns = 1) {
  const cell = (tag) => (value, i) => html(tag, i < textColumns ? {} : { class: "number" }, value);
  return html("div", { class: "scrolls" }, html("table", { class: "figures" },
    html("tr", {}, heads.map(cell("th"))),
    rows.map((row) => html("tr", {}, row.map(cell("td"))))));
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

// Shows a long list a few items at a time.
function gradually(parent, items, render, step = 12) {
  let shown = 0;
  const list = html("div", { class: "cards" });
  const more = html("button", { onclick: extend });
  function extend() {
    fill(list, {}, items.slice(shown, shown += step).map(render));
    more.textContent = `Show more (${whole(items.length - shown)} left)`;
    more.hidden = shown >= items.length;
  }
  extend();
  parent.append(list, more);
}

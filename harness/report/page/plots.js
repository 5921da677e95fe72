// Pictures, as SVG.

const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";
const power = (base, exponent) =>
  base + String(exponent).replace("-", "⁻").replace(/\d/g, (digit) => SUPERSCRIPTS[digit]);

const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
const tip = (text) => svg("title", {}, text);
const picture = (width, height, name, ...parts) =>
  svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": name }, parts);

function heatMap({ map: [rows, columns, cells], shape }) {
  const [left, top, width, height] = [48, 6, 246, rows === 1 ? 40 : 160];
  const allColumns = shape.at(-1) ?? columns;
  const allRows = shape.length ? shape.slice(0, -1).reduce((a, b) => a * b, 1) : rows;
  const near = (cell, cellCount, extent) =>
    `${cellCount === extent ? "" : "about "}${Math.floor((cell * extent) / cellCount)}`;
  const marks = [...cells].map((letter, i) => {
    const [row, column] = [Math.floor(i / columns), i % columns];
    const level = letter.charCodeAt(0) - "a".charCodeAt(0);
    const share = level === 25 ? "all" : `up to ${Math.ceil((100 * level) / 24)}%`;
    return level > 0 && svg("rect", {
      class: "wrong", x: left + (column * width) / columns, y: top + (row * height) / rows,
      width: width / columns, height: height / rows, "fill-opacity": 0.3 + (0.7 * level) / 25,
    }, tip(`row ${near(row, rows, allRows)}, column ${near(column, columns, allColumns)}: ${share} wrong`));
  });
  return picture(300, top + height + 24, "Where the wrong elements are",
    svg("rect", { class: "right", x: left, y: top, width, height }), marks,
    label(left - 5, top + 9, "end", "row 0"),
    allRows > 1 && label(left - 5, top + height, "end", allRows - 1),
    label(left, top + height + 14, "start", "column 0"),
    allColumns > 1 && label(left + width, top + height + 14, "end", allColumns - 1));
}

// Bin 0 is up to half a ULP and bin i up to 2^(i-1). The last two are the rest, and what is not finite.
function histogram(counts) {
  const last = counts.length - 1;
  const bound = (bin) => (bin === 0 ? "½" : bin <= 10 ? String(2 ** (bin - 1)) : power(2, bin - 1));
  const name = (bin) => (bin === last ? "not finite" : bin === last - 1 ? `>${bound(bin - 1)}` : bound(bin));
  const used = Math.max(4, counts.slice(0, last).findLastIndex((count) => count > 0) + 1);
  const bins = counts.map((_, bin) => bin).filter((bin) => (bin === last ? counts[bin] > 0 : bin < used));
  const [left, top, width, height] = [36, 6, 250, 160];
  const decades = Math.max(1, Math.ceil(Math.log10(Math.max(...counts))));
  const y = (count) => top + height * (1 - (Math.log10(count) + 0.3) / (decades + 0.3));
  const step = width / bins.length;
  const every = Math.ceil(bins.length / 7);
  const isNamed = (i) => i === bins.length - 1 || (i % every === 0 && i + 1.4 * every <= bins.length);
  const grid = Array.from({ length: decades + 1 }, (_, decade) => [
    svg("line", { class: "grid", x1: left, x2: left + width, y1: y(10 ** decade), y2: y(10 ** decade) }),
    label(left - 5, y(10 ** decade) + 3, "end", decade < 4 ? String(10 ** decade) : power(10, decade))]);
  return picture(300, top + height + 24, "Elements by their error in ULPs", grid,
    bins.map((bin, i) => [
      counts[bin] > 0 && svg("rect", {
        class: bin === last ? "wrong" : "column", x: left + (i + 0.1) * step, width: 0.8 * step,
        y: y(counts[bin]), height: top + height - y(counts[bin]),
      }, tip(`${whole(counts[bin])} elements: ${bin < last - 1 ? "up to " : ""}${name(bin)}`)),
      isNamed(i) && label(left + (i + 0.5) * step, top + height + 14, "middle", name(bin))]));
}

function roundTicks(low, high) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(1, (high - low) / 6)));
  const step = [1, 2, 5, 10].map((k) => k * unit).find((size) => (high - low) / size <= 7);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

// A logarithmic axis from `bottom` to `top`, with a row for zero and one for what is not finite.
function errorAxis(values, bottom, top) {
  const logs = values.filter((value) => value > 0 && Number.isFinite(value)).map(Math.log10);
  const low = Math.floor(logs.reduce((a, b) => Math.min(a, b), logs[0] ?? 0));
  const high = Math.max(low + 1, Math.ceil(logs.reduce((a, b) => Math.max(a, b), low)));
  const hasZero = values.some((value) => value <= 0);
  const hasInfinite = values.some((value) => !Number.isFinite(value));
  const [from, to] = [bottom - (hasZero ? 18 : 0), top + (hasInfinite ? 18 : 0)];
  const place = (value) => (value <= 0 ? bottom : !Number.isFinite(value) ? top
    : from + ((to - from) * (Math.log10(value) - low)) / (high - low));
  const ticks = roundTicks(low, high).map((exponent) =>
    [10 ** exponent, Math.abs(exponent) < 3 ? brief(10 ** exponent) : power(10, exponent)]);
  if (hasZero) ticks.push([0, "0"]);
  if (hasInfinite) ticks.push([Infinity, "∞"]);
  return { place, ticks };
}

// Keeps the worst point of each column of pixels, so that a long sweep stays quick.
function thinned(points, placeX) {
  const badness = (point) => (Number.isNaN(point.y) ? Infinity : point.y);
  const isWorse = (a, b) => (a.isBad !== b.isBad ? a.isBad : badness(a) > badness(b));
  return [...groupBy(points, (point) => Math.round(placeX(point.x))).values()]
    .map((column) => column.reduce((worst, point) => (isWorse(point, worst) ? point : worst)));
}

// A line is {name, points, isDashed}, and a point {x, y, isBad, tip, open}.
function errorPlot(lines, { xName, yName, limit }) {
  const [left, right, top, bottom] = [52, 508, 14, 212];
  const points = lines.flatMap((line) => line.points);
  const xs = [...new Set(points.map((point) => point.x))].sort((a, b) => a - b);
  const [low, high] = [xs[0], xs.at(-1)];
  const isLog = low > 0 && xs[Math.floor((xs.length - 1) / 2)] < low + (high - low) / 8 && xs.length > 2;
  const scale = isLog ? Math.log : (x) => x;
  const placeX = (x) => (low === high ? (left + right) / 2
    : left + 8 + ((right - left - 16) * (scale(x) - scale(low))) / (scale(high) - scale(low)));
  const xTicks = !isLog ? roundTicks(low, high)
    : roundTicks(Math.log2(low), Math.log2(high)).map((exponent) => 2 ** exponent);
  const axis = errorAxis([...points.map((point) => point.y), ...(limit ? [limit] : [])], bottom, top);
  const level = (kind, y) => svg("line", { class: kind, x1: left, x2: right, y1: y, y2: y });
  const colour = (i) => `line${i % 8}`;
  const drawn = lines.map((line, i) => {
    const kept = thinned(line.points, placeX).sort((a, b) => a.x - b.x);
    return svg("g", { class: colour(i) },
      svg("polyline", {
        class: line.isDashed ? "dashed" : "",
        points: kept.map((point) => `${placeX(point.x)},${axis.place(point.y)}`).join(" "),
      }),
      kept.map((point) => svg("circle", {
        class: `${point.isBad ? "bad" : ""} ${point.open ? "opens" : ""}`,
        cx: placeX(point.x), cy: axis.place(point.y), r: kept.length > 80 ? 1.6 : point.isBad ? 3.6 : 2.6,
        onclick: () => point.open?.(),
      }, tip(point.tip))));
  });
  return html("div", {},
    picture(520, 250, `${yName} against ${xName}`,
      axis.ticks.map(([value, text]) =>
        [level("grid", axis.place(value)), label(left - 5, axis.place(value) + 3, "end", text)]),
      xTicks.map((x) => label(placeX(x), bottom + 16, "middle", brief(x))),
      label((left + right) / 2, bottom + 33, "middle", xName),
      svg("text", { transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" }, yName),
      limit && [level("limit", axis.place(limit)), label(right, axis.place(limit) - 4, "end", "limit")],
      drawn),
    html("div", { class: "legend" },
      lines.map((line, i) => line.name && html("span", { class: colour(i) }, line.name)),
      points.some((point) => point.isBad) && html("span", { class: "bad" }, "fails")));
}

function depthPlot(nodes) {
  const line = (name, key, isDashed) => ({
    name, isDashed,
    points: nodes.map((node, depth) => ({
      x: depth + 1, y: node[key], isBad: node.failed && !isDashed,
      tip: `${node.name} (${node.op}): ${brief(node[key])}`,
    })),
  });
  return errorPlot([line("accumulated", "accumulated", false), line("the contract's own", "replay", true)],
    { xName: "node", yName: "relative RMS error" });
}

// A case that gave no output, such as a crash, counts as an infinite error.
function sweepPlot(results, key, open) {
  const lines = [...groupBy(results, fillOf)].map(([name, group]) => ({
    name,
    points: group.map((result) => ({
      x: result.value, y: result[key] ?? (result.status === "PASSED" ? 0 : Infinity), isBad: result.status !== "PASSED",
      tip: `${result.variable}=${result.value}, ${name}: ${result.status} ${result.cause} ${brief(result[key])}`,
      open: () => open(result),
    })),
  }));
  return errorPlot(lines, key === "ratio"
    ? { xName: results[0].variable, yName: "error / limit", limit: 1 }
    : { xName: results[0].variable, yName: "largest error in ULPs" });
}

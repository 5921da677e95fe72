// All that is known about one result.

const MAX_NODE_ROWS = 200;

const badge = (result) => html("span", { class: `badge ${result.kind}` }, result.status);

function command(title, args) {
  const code = argumentLine(`ulpgate ${args}`);
  async function copy(event) {
    const button = event.currentTarget;
    getSelection().selectAllChildren(code);
    // Only a secure page has the clipboard. On any other the text is at least selected.
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  }
  return args && [html("h3", {}, title),
    html("div", { class: "command" }, code, html("button", { onclick: copy }, "Copy"))];
}

function wrongElements(output) {
  const exactly = (value) => (typeof value === "number" ? String(Number(value.toPrecision(9))) : value);
  const figure = (caption, drawing) => html("figure", {}, html("figcaption", {}, caption), drawing);
  return [
    html("h3", {}, `${output.name}: ${whole(output.wrong)} of ${whole(output.count)} beyond the limit`),
    html("div", { class: "pictures" },
      output.map && figure(`Share of wrong elements in ${output.shape.join("x") || "the tensor"}`, heatMap(output)),
      output.histogram.length > 0 && figure("Elements by error, in ULPs", histogram(output.histogram))),
    output.worst.length > 0 && figures(["worst", "got", "expected", "within"],
      output.worst.map(([index, got, want, limit]) =>
        [`[${index}]`, exactly(got), exactly(want), brief(real(limit))]))];
}

function nodeTable({ nodes, blamed }) {
  const rows = nodes.filter((node, depth) => depth < MAX_NODE_ROWS || node.failed).slice(0, 2 * MAX_NODE_ROWS);
  return [
    html("h3", {}, blamed.length ? `Blamed: ${blamed.join(", ")}` : "Error by depth"),
    depthPlot(nodes),
    figures(["node", "op", "error/limit", "ulp", "accumulated", "contract's own"],
      rows.map((node) => [html("span", { class: node.failed ? "red" : "" }, node.name), node.op,
        ...[node.ratio, node.ulp].map((figure) => (node.ranAlone ? brief(figure) : "-")),
        ...[node.accumulated, node.replay].map(brief)]), 2),
    rows.length < nodes.length && html("p", { class: "muted" }, `and ${nodes.length - rows.length} more nodes`)];
}

function showDetail(result) {
  if (!result) return replace(byId("detail"), html("p", { class: "muted" }, "No result fits the filter."));
  const pcc = (value) => value?.toFixed(6) ?? "n/a";
  const source = [result.version, result.kernel, result.opByOp && "ran op by op",
    result.simulated && "a simulation: no real kernel ran"];
  replace(byId("detail"),
    html("h2", {}, badge(result), ` ${result.code} `, html("span", { class: "muted" }, `#${result.number}`)),
    html("p", { class: "muted" }, source.filter(Boolean).join(" · ")),
    result.contract && html("p", { class: "muted" }, `Contract: ${result.contract}`),
    result.surprise && html("p", { class: "callout red" }, `Unexpected: ${result.surprise}`),
    result.knownReason && html("p", { class: "callout" }, `Listed because: ${result.knownReason}`),
    result.detail && html("p", { class: "words" }, result.detail),
    result.properties.map(([name, holds, words]) =>
      html("p", {}, `${holds ? "Is" : "Not"} ${name}${words ? `: ${words}` : ""}`)),
    command("Repro", result.repro),
    command("Shrunk", result.shrunkRepro),
    command("The blamed part alone", result.blamedRepro),
    command(`From the tensors in ${result.dumped}`, result.dumpedRepro),
    result.outputs.length > 0 && figures(["output", "error/limit", "exact", "pcc", "best pcc", "abs", "rel", "ulp"],
      result.outputs.map((output) => [`${output.name} ${output.dtype}`, brief(output.ratio), percent(output.exact),
        pcc(output.pcc), pcc(output.bestPcc), brief(output.abs), brief(output.rel), brief(output.ulp)])),
    result.outputs.filter((output) => output.wrong > 0).map(wrongElements),
    result.nodes.length > 1 && nodeTable(result));
  byId("detail").scrollTop = 0;
}

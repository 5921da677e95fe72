// The heading and the tabs.

function drawHeading(run, table) {
  document.title = `ulpgate: ${run.verdict}`;
  replace(byId("verdict"), html("span", { class: run.isGreen ? "green" : "red" }, run.verdict));
  for (const kind of KINDS.filter((one) => table.counts.has(one))) {
    const count = table.counts.get(kind);
    byId("bar").append(html("span", { class: kind, style: `flex-grow: ${count}`, title: `${whole(count)} ${kind}` }));
  }
  const versions = groupBy(run.results.filter((result) => result.version), (result) => result.backend);
  const backends = [...versions].slice(0, 8).map(([backend, [first]]) =>
    `${backend}: ${first.version}${first.simulated ? ", a simulation" : ""}`);
  replace(byId("notes"), [...backends, ...run.notes].map((note) => html("li", {}, note)));
}

function drawFaults(section, faults, showCases) {
  gradually(section, faults, (fault) => html("div", { class: "card" },
    html("h2", { class: "words" }, fault.name),
    html("p", {}, html("button", { class: "chip FAILED", onclick: () => showCases(fault) },
      html("b", {}, whole(fault.cases)), fault.cases === 1 ? " case" : " cases"),
      html("span", { class: "muted" }, fault.variety && ` with ${fault.variety}`)),
    html("p", { class: "words" }, fault.words),
    command("The simplest case", fault.repro)), 48);
}

function drawOverview(section, results) {
  const card = (title, body) => html("div", { class: "card" }, html("h2", {}, title), body);
  const reasons = (title, status, key) => {
    const groups = [...groupBy(results.filter((result) => result.status === status), (result) => result[key])];
    groups.sort((a, b) => b[1].length - a[1].length);
    return groups.length > 0 && card(title, [
      figures(["reason", "cases"], groups.slice(0, 100).map(([reason, all]) => [reason, whole(all.length)])),
      groups.length > 100 && html("p", { class: "muted" }, `and ${whole(groups.length - 100)} more reasons`)]);
  };
  const rows = [...groupBy(results, (result) => `${driverOf(result)} ${result.backend}`).values()].map((all) => {
    const kinds = groupBy(all, (result) => result.kind);
    const worstPass = kinds.get("PASSED")?.reduce((most, result) => Math.max(most, result.ratio ?? 0), 0);
    return [driverOf(all[0]), all[0].backend,
      ...KINDS.map((kind) => kinds.has(kind) &&
        html("span", { class: `count ${kind}` }, whole(kinds.get(kind).length))), brief(worstPass)];
  });
  rows.sort((a, b) => a[0].localeCompare(b[0]));
  const heads = ["driver", "backend", ...KINDS.map((kind) => kind.toLowerCase()), "worst pass, error/limit"];
  replace(section, card("By driver", figures(heads, rows, 2)),
    reasons("Known failures", "KNOWN", "knownReason"), reasons("Skipped", "SKIPPED", "detail"));
}

function drawSweeps(section, sweeps, open, key = "ratio") {
  const choice = (text, name) => html("button", {
    class: "chip", "aria-pressed": key === name, onclick: () => drawSweeps(section, sweeps, open, name),
  }, text);
  replace(section, html("div", { class: "filters" }, choice("error / limit", "ratio"), choice("ULPs", "ulp")));
  gradually(section, sweeps, (all) => html("div", { class: "card" },
    argumentLine(all[0].series), sweepPlot(all, key, open)));
}

function drawGraphs(section, graphs, open) {
  gradually(section, graphs, (result) => html("div", { class: "card" },
    html("button", { class: "link", onclick: () => open(result) }, badge(result), " ", argumentLine(result.repro)),
    depthPlot(result.nodes)));
}

function start(run) {
  const table = new ResultTable(run.results);
  drawHeading(run, table);
  const hasFailure = (all) => all.some((result) => result.status !== "PASSED");
  const ran = run.results.filter((result) => result.status !== "SKIPPED");
  const sweeps = [...groupBy(ran.filter((result) => result.series), (result) => result.series).values()]
    .sort((a, b) => hasFailure(b) - hasFailure(a));
  const graphs = ran.filter((result) => result.nodes.length > 1)
    .sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));
  function showResults() {
    location.hash = "#/results";
    showTab();
  }
  function open(result) {
    showResults();
    table.reveal(result);
  }
  function showCases(fault) {
    showResults();
    table.showFault(fault.name);
  }
  const tabs = [
    run.faults.length > 0 && { id: "faults", title: `Faults (${whole(run.faults.length)})`, draw: (section) => drawFaults(section, run.faults, showCases) },
    { id: "results", title: "Results" },
    { id: "overview", title: "Overview", draw: (section) => drawOverview(section, run.results) },
    sweeps.length > 0 && { id: "sweeps", title: `Sweeps (${whole(sweeps.length)})`, draw: (section) => drawSweeps(section, sweeps, open) },
    graphs.length > 0 && { id: "graphs", title: `Graphs (${whole(graphs.length)})`, draw: (section) => drawGraphs(section, graphs, open) },
  ].filter(Boolean);
  // The address names the tab, so that Back returns to a plot.
  function showTab() {
    const current = tabs.find((tab) => location.hash === `#/${tab.id}`) ?? tabs[0];
    for (const tab of tabs) byId(tab.id).hidden = tab !== current;
    if (!byId(current.id).hasChildNodes()) current.draw(byId(current.id));
    replace(byId("tabs"), tabs.map((tab) =>
      html("a", { role: "tab", href: `#/${tab.id}`, "aria-selected": tab === current }, tab.title)));
  }
  addEventListener("hashchange", showTab);
  showTab();
}

start(readRun(byId("data").textContent));

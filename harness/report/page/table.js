// The table of results. Only one page of it is ever in the document.

const PAGE_ROWS = 100;

// The heading already names a run's only backend.
const caseCell = (result, table) =>
  argumentLine(table.hasOneBackend ? result.repro.replace(` --backend=${result.backend} `, " ") : result.repro);

const COLUMNS = [
  { title: "#", key: (result) => result.index, cell: (result) => result.number, isNumber: true },
  { title: "status", key: (result) => KINDS.indexOf(result.kind), cell: badge },
  { title: "cause", key: (result) => result.code || undefined, cell: (result) => result.code },
  { title: "case", key: (result) => result.repro, cell: caseCell },
  ...[["error/limit", "ratio", brief, -1], ["ulp", "ulp", brief, -1], ["exact", "exact", percent, 1]]
    .map(([title, name, format, worstFirst]) => ({
      title, worstFirst, isNumber: true, cell: (result) => format(result[name]),
      key: (result) => (Number.isNaN(result[name]) ? Infinity : result[name]),
    })),
];

class ResultTable {
  constructor(results) {
    this.results = results;
    this.hasOneBackend = results.every((result) => result.backend === results[0].backend);
    this.kind = "";
    this.code = "";
    this.fault = "";
    this.column = COLUMNS[1];
    this.direction = 1;
    this.counts = new Map([...groupBy(results, (result) => result.kind)].map(([kind, all]) => [kind, all.length]));
    this.codes = [...groupBy(results.filter(isRed), (result) => result.code)]
      .sort((a, b) => b[1].length - a[1].length);
    byId("search").addEventListener("input", () => this.filter());
    document.addEventListener("keydown", (event) => this.step(event));
    this.sort();
  }

  // What has no value goes last, in either direction.
  sort() {
    const keys = this.results.map(this.column.key);
    const compare = (a, b) => (a === b ? 0 : a === undefined ? 1 : b === undefined ? -1
      : a < b ? -this.direction : this.direction);
    this.sorted = [...this.results].sort((a, b) => compare(keys[a.index], keys[b.index]));
    this.filter();
  }

  filter() {
    const words = byId("search").value.toLowerCase().split(/\s+/).filter((word) => word && word !== "!");
    const textOf = (result) => (result.text ??= [result.repro, result.status, result.code, result.detail,
      result.backend, result.kernel, result.knownReason].join(" ").toLowerCase());
    this.rows = this.sorted.filter((result) =>
      (!this.kind || result.kind === this.kind) &&
      (!this.fault || result.fault === this.fault) &&
      (!this.code || (result.code === this.code && isRed(result))) &&
      words.every((word) => (word[0] === "!" ? !textOf(result).includes(word.slice(1)) : textOf(result).includes(word))));
    this.select(0);
  }

  choose(kind, code, fault = "") {
    Object.assign(this, { kind, code, fault });
    this.filter();
  }

  showFault(name) {
    byId("search").value = "";
    this.choose("", "", name);
  }

  // Shows a result that the filters may hide.
  reveal(result) {
    byId("search").value = "";
    this.choose("", "");
    this.select(this.rows.indexOf(result));
    this.scrollToSelected();
  }

  step(event) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!by || byId("results").hidden || !this.rows[this.selected + by]) return;
    event.preventDefault();
    this.select(this.selected + by);
    this.scrollToSelected();
  }

  scrollToSelected() {
    byId("table").querySelector(".selected")?.scrollIntoView({ block: "nearest" });
  }

  select(row) {
    this.selected = row;
    this.drawFilters();
    this.drawRows();
    showDetail(this.rows[row]);
  }

  drawFilters() {
    const chip = (text, count, kind, code) => {
      const isOn = this.kind === kind && this.code === code && !this.fault;
      return html("button", {
        class: `chip ${kind || (code && "FAILED")}`, "aria-pressed": isOn,
        onclick: () => (isOn ? this.choose("", "") : this.choose(kind, code)),
      }, `${text} `, html("b", {}, whole(count)));
    };
    replace(byId("statuses"), chip("all", this.results.length, "", ""),
      KINDS.filter((kind) => this.counts.has(kind))
        .map((kind) => chip(kind.toLowerCase(), this.counts.get(kind), kind, "")));
    replace(byId("causes"), this.codes.length > 0 && html("span", { class: "muted" }, "Why it is red "),
      this.codes.map(([code, all]) => chip(code, all.length, "", code)));
    byId("shown").textContent = `${whole(this.rows.length)} shown${this.fault && `: ${this.fault}`}`;
  }

  drawRows() {
    const table = byId("table");
    const kind = (column) => (column.isNumber ? "number" : column.title);
    replace(table.tHead.rows[0], COLUMNS.map((column) => html("th", {
      class: kind(column),
      "aria-sort": column !== this.column ? "none" : this.direction > 0 ? "ascending" : "descending",
    }, html("button", {
      onclick: () => {
        this.direction = column === this.column ? -this.direction : column.worstFirst ?? 1;
        this.column = column;
        this.sort();
      },
    }, column.title))));
    const page = Math.floor(this.selected / PAGE_ROWS);
    const pages = Math.ceil(this.rows.length / PAGE_ROWS);
    const first = page * PAGE_ROWS;
    replace(table.tBodies[0], this.rows.slice(first, first + PAGE_ROWS).map((result, i) =>
      html("tr", {
        class: first + i === this.selected ? "selected" : "",
        // Drawing again would undo a selection of text.
        onclick: () => first + i !== this.selected && this.select(first + i),
      }, COLUMNS.map((column) => html("td", { class: kind(column) }, column.cell(result, this))))));
    const turn = (text, to) => html("button", {
      ...(to < 0 || to >= pages || to === page ? { disabled: "" } : {}),
      onclick: () => {
        this.select(to * PAGE_ROWS);
        this.scrollToSelected();
      },
    }, text);
    replace(byId("pager"), pages > 1 && [turn("First", 0), turn("Previous", page - 1),
      html("span", {}, `Page ${whole(page + 1)} of ${whole(pages)}`), turn("Next", page + 1), turn("Last", pages - 1)]);
  }
}

// Runs in the report that page_test.cpp makes, after the report's own scripts.
{
  const all = (selector) => [...document.querySelectorAll(selector)];
  const text = (selector) => document.querySelector(selector).textContent;
  const click = (selector, words) => all(selector).find((node) => node.textContent.includes(words)).click();
  const rows = () => all("#table tbody tr").map((row) => row.cells[0].textContent);
  const problems = [];
  addEventListener("error", (event) => problems.push(event.message));

  function expect(what, got, wanted) {
    if (String(got) !== String(wanted)) problems.push(`${what}: got ${got}, expected ${wanted}`);
  }

  function openTab(id) {
    location.hash = `#/${id}`;
    dispatchEvent(new HashChangeEvent("hashchange"));
    expect("the open tab", all("main > section:not([hidden])").map((section) => section.id), id);
  }

  function search(words) {
    document.querySelector("#search").value = words;
    document.querySelector("#search").dispatchEvent(new Event("input"));
  }

  try {
    expect("the verdict", text("#verdict"), "4 of 123 cases are red.");
    expect("the contract is noted", text("#notes").includes("store=faithful"), true);
    expect("cases by fault", all("#faults .card b").map((count) => count.textContent), [3, 1]);
    expect("the simplest case", text("#faults .card code").includes("2x4_n<img/src=x>"), true);

    click("#faults button", "3 cases");
    expect("a fault's rows", rows(), [0, 1, 3]);
    expect("the pictures of a wrong output", all("#detail .pictures svg").length, 2);
    document.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowDown" }));
    expect("the next row is chosen", text("#detail h2").endsWith("#1"), true);
    expect("elements made of a user's text", all("img").length, 0);

    click("#statuses button", "all");
    expect("rows on the first page", rows().length, 100);
    click("#pager button", "Next");
    expect("rows on the last page", rows().length, 23);
    click("#table th button", "#");
    click("#table th button", "#");
    expect("the first row, sorted downwards", rows()[0], 122);
    expect("a case's contract", text("#detail").includes("Contract: store=faithful"), true);
    search("failed !--graph");
    expect("the rows that are found", rows(), [3, 1, 0]);

    openTab("overview");
    expect("drivers", all("#overview tr").slice(1).map((row) => row.cells[0].textContent), ["--graph", "--reorder"]);
    openTab("graphs");
    expect("lines of error by depth", all("#graphs polyline").length, 2);
    openTab("sweeps");
    expect("failing points", all("#sweeps circle.bad").length, 1);
    document.querySelector("#sweeps circle.bad").dispatchEvent(new Event("click"));
    expect("a point opens its result", text("#detail h2").endsWith("#3"), true);
  } catch (error) {
    problems.push(error.stack);
  }
  document.title = problems.join("; ") || "every step holds";
}

// The page's data, as html.cpp writes it.

const STATUSES = ["PASSED", "FAILED", "SKIPPED", "MISTRUSTED", "KNOWN"];
// As the table sorts them. UNEXPECTED is a pass or a skip that the known failures did not foresee.
const KINDS = ["FAILED", "MISTRUSTED", "UNEXPECTED", "KNOWN", "PASSED", "SKIPPED"];

const real = (value) => (typeof value === "string" ? Number(value.replace("inf", "Infinity")) : value);

function readRun(text) {
  const data = JSON.parse(text);
  const sharedTexts = [];
  function shared(value = "") {
    if (Array.isArray(value)) sharedTexts.push(value[0]);
    return typeof value === "number" ? sharedTexts[value] : Array.isArray(value) ? value[0] : value;
  }

  const readOutput = ([name, dtype, count, wrong, inexact, pcc, bestPcc, abs, rel, ulp, ratio,
                       worst = [], histogram = [], map = "", shape = []]) => ({
    name: shared(name), dtype: shared(dtype), count, wrong, pcc, bestPcc,
    exact: count === 0 ? 1 : 1 - inexact / count,
    abs: real(abs), rel: real(rel), ulp: real(ulp), ratio: real(ratio), worst, histogram, map, shape,
  });

  const readNode = ([name, op, failed, ratio, ulp, accumulated, replay, ranAlone]) => ({
    ranAlone,
    name, op, failed, ratio: real(ratio), ulp: real(ulp),
    accumulated: real(accumulated), replay: real(replay),
  });

  function readResult([number, status, repro, backend, version, kernel, cause, detail, knownReason,
                       contract, fault, series, variable, value, flags, outputs = [], surprise = "",
                       properties = [], nodes = [], blamed = [], blamedRepro, shrunkRepro, dumped,
                       dumpedRepro], index) {
    // Shared texts are numbered in the order in which they are written.
    const result = {
      index, number, status: STATUSES[status], repro, backend: shared(backend),
      version: shared(version), kernel: shared(kernel), cause: shared(cause), detail: shared(detail),
      knownReason: shared(knownReason), contract: shared(contract), fault: shared(fault),
      series: shared(series), variable: shared(variable), value,
      simulated: (flags & 1) !== 0, opByOp: (flags & 2) !== 0, outputs: outputs.map(readOutput),
      surprise, properties, nodes: nodes.map(readNode), blamed, blamedRepro, shrunkRepro, dumped,
      dumpedRepro, kind: "", code: "", ratio: undefined, ulp: undefined, exact: undefined,
    };
    const hasFailed = result.status !== "PASSED" && result.status !== "SKIPPED";
    result.kind = surprise && !hasFailed ? "UNEXPECTED" : result.status;
    // A fault's name starts with its code.
    result.code = result.fault ? result.fault.split(" ", 1)[0] : hasFailed ? result.cause : "";
    for (const output of result.status === "SKIPPED" ? [] : result.outputs) {
      result.ratio = Math.max(result.ratio ?? 0, output.ratio);
      result.ulp = Math.max(result.ulp ?? 0, output.ulp);
      result.exact = Math.min(result.exact ?? 1, output.exact);
    }
    return result;
  }

  const readFault = ([name, cases, repro, words = "", variety = ""]) => ({ name, cases, repro, words, variety });

  const [exitStatus, verdict, notes = [], faults = []] = data.run;
  return {
    isGreen: exitStatus === 0, verdict, notes, faults: faults.map(readFault), results: data.results.map(readResult),
  };
}

const isRed = (result) => KINDS.indexOf(result.kind) < KINDS.indexOf("KNOWN");
const driverOf = (result) => result.repro.split(" ", 1)[0];
const fillOf = (result) => result.repro.match(/ '?--fill=([^ ']*)/)?.[1] ?? "";

// The tables of functions, lines and changes, the selected function's detail, and the run's facts.

import { amount, make, percent, signedPercent } from "./dom.js";
import { fitName, splitAtLast, splitName } from "./names.js";
import { shownName } from "./search.js";
import { shareColumn, table } from "./table.js";
import { linesInside } from "./weights.js";

const LONGEST_HEADING = 100;
const NO_SOURCE =
  "For the text of these lines, record with --embed-source or report with --source-dir.";

/**
 * @typedef {import("./weights.js").Cost} Cost
 * @typedef {import("./data.js").DiffRow} DiffRow
 * @typedef {object} Scene
 * @property {import("./data.js").Data} data
 * @property {import("./state.js").State} state
 * @property {import("./state.js").Change} change
 * @property {import("./weights.js").Weights} weights
 * @property {() => import("./weights.js").FunctionCosts} costs
 * @property {import("./search.js").Search | undefined} search
 * @property {string} unit
 */

/**
 * @template Row
 * @typedef {import("./table.js").Column<Row>} Column
 */

/**
 * @param {Scene} scene
 * @param {string} title
 * @returns {Column<{func: number}>}
 */
function nameColumn({ data }, title) {
  return {
    title,
    value: ({ func }) => shownName(data.functions[func]),
    split: splitName,
    className: "code",
  };
}

/** @param {Scene} scene */
function choosing({ data, state, change }) {
  return {
    isChosen: (/** @type {{func: number}} */ { func }) => func === state.func,
    onChoose: (/** @type {{func: number}} */ { func }) =>
      change({ func, inlined: state.inlined || data.functions[func].kind === "inlined" }, true),
  };
}

/** @param {Scene} scene */
function sorting({ state, change }) {
  return { sort: state.sort, onSort: (/** @type {string} */ sort) => change({ sort }) };
}

/** @param {Scene} scene */
export function functionsPanel(scene) {
  const { data, weights, search, unit } = scene;
  const costs = scene.costs();
  const rows = costs
    .listed(costs.total)
    .filter(
      ({ func }) => data.functions[func].kind !== "command" && (search?.functions[func] ?? true),
    );
  /** @type {Column<Cost>[]} */
  const columns = [
    shareColumn("Self", ({ self }) => self, weights.size[0]),
    shareColumn("Total", ({ total }) => total, weights.size[0]),
    {
      title: { ns: "Self time", bytes: "Self size" }[unit] ?? "Self count",
      value: ({ self }) => self,
      text: ({ self }) => (self ? amount(self, unit) : ""),
      className: "number cost optional",
    },
    nameColumn(scene, "Function"),
    {
      title: "Object",
      value: ({ func }) => data.functions[func].object,
      className: "narrow optional",
    },
  ];
  return table(columns, rows, { ...sorting(scene), ...choosing(scene) });
}

/**
 * @param {Scene} scene
 * @param {Float64Array} byLine
 */
function lineRows({ data }, byLine) {
  const { lines, facts } = data;
  return [...byLine.keys()]
    .filter((line) => byLine[line] && lines.file[line])
    .map((line) => ({
      line,
      self: byLine[line],
      func: lines.func[line],
      path: `${facts.files[lines.file[line]]}:${lines.number[line]}`,
      source: facts.source[line] ?? "",
    }))
    .sort((a, b) => b.self - a.self);
}

/** @typedef {ReturnType<typeof lineRows>[0]} LineRow */

/** @type {Column<LineRow>} */
const LINE_COLUMN = {
  title: "Line",
  value: ({ path }) => path.slice(path.lastIndexOf("/") + 1),
  split: (text) => splitAtLast(text, ":"),
  className: "code",
};

/** @param {Scene} scene */
export function linesPanel(scene) {
  const { data, state, weights, search } = scene;
  const known = lineRows(scene, weights.byLine);
  const unknown = weights.total[0] - known.reduce((sum, { self }) => sum + self, 0);
  const found = search && linesInside(data, weights, (func) => search.functions[func]);
  const chosen = data.functions[state.linesOf]
    ? lineRows(
        scene,
        linesInside(data, weights, (func) => func === state.linesOf),
      )
    : known;
  const rows = chosen.filter(({ line, path }) => !search || found?.[line] || search.test(path));
  const hasSource = rows.some(({ source }) => source);
  /** @type {Column<LineRow>[]} */
  const columns = [
    shareColumn("Self", ({ self }) => self, weights.size[0]),
    LINE_COLUMN,
    nameColumn(scene, "Function"),
    hasSource
      ? { title: "Source", value: ({ source }) => source, className: "code optional" }
      : {
          title: "Folder",
          value: ({ path }) => path.slice(0, path.lastIndexOf("/") + 1),
          className: "optional",
        },
  ];
  const remark = `${percent(unknown, weights.size[0])} is in code with no line information.`;
  return [
    make("p", {}, unknown >= 1 ? make("small", {}, remark) : ""),
    make("p", {}, rows.length && !hasSource ? make("small", {}, NO_SOURCE) : ""),
    ...table(columns, rows, { ...sorting(scene), onChoose: choosing(scene).onChoose }),
  ];
}

/** @param {Scene} scene */
export function detailPanel(scene) {
  const { data, state, weights, change, unit } = scene;
  const costs = scene.costs();
  const { name, object } = data.functions[state.func];
  const whole = weights.size[0];
  const cost = (/** @type {number} */ value) => `${percent(value, whole)} (${amount(value, unit)})`;
  /**
   * @param {string} title
   * @param {Cost[]} rows
   */
  const neighbours = (title, rows) => {
    /** @type {Column<Cost>[]} */
    const columns = [shareColumn("Total", ({ total }) => total, whole), nameColumn(scene, title)];
    return rows.length ? table(columns, rows, { most: 12, ...choosing(scene) }) : [];
  };
  const lines = lineRows(
    scene,
    linesInside(data, weights, (func) => func === state.func),
  );
  /** @type {Column<LineRow>[]} */
  const lineColumns = [shareColumn("Self", ({ self }) => self, whole), LINE_COLUMN];
  const hottest = lines.slice(0, 3).filter(({ source }) => source);
  const onclick = () => change({ tab: "lines", linesOf: state.func, search: "", sort: "" }, true);
  return [
    make(
      "button",
      { type: "button", id: "close", ariaLabel: "Close", onclick: () => change({ func: -1 }) },
      "×",
    ),
    make("h2", { title: name }, fitName(name, LONGEST_HEADING)),
    make("p", {}, make("small", {}, object)),
    make("p", {}, `Self ${cost(costs.self[state.func])}, total ${cost(costs.total[state.func])}`),
    ...hottest.map(({ self, source }) =>
      make("pre", { title: source }, `${percent(self, whole).padStart(7)}  ${source.trim()}`),
    ),
    make(
      "button",
      { type: "button", id: "its-lines", className: "more", hidden: !lines.length, onclick },
      "Show its lines",
    ),
    ...neighbours("Called by", costs.callers(state.func)),
    ...neighbours("Calls", costs.callees(state.func)),
    ...(lines.length ? table(lineColumns, lines, { most: 12 }) : []),
  ];
}

/** @param {Scene} scene */
export function changesPanel(scene) {
  const { data, state, search, unit } = scene;
  const { comparison } = data.facts;
  const compared = comparison?.events[state.event]?.rows ?? [];
  const rows = compared.filter(({ symbol }) => search?.test(symbol) ?? true);
  const tone = (/** @type {DiffRow} */ { verdict }) => verdict;
  const range = (/** @type {DiffRow} */ { interval: [low, high] }) => {
    if (high !== null) return `${signedPercent(low)} to ${signedPercent(high)}`;
    return low > -1 ? `${signedPercent(low)} or more` : "unknown";
  };
  // The rows come with the most telling first.
  const ranks = new Map(compared.map((row, index) => [row, -index]));
  /** @type {(title: string, value: (row: DiffRow) => number) => Column<DiffRow>} */
  const costColumn = (title, value) => ({
    title,
    value,
    text: (row) => (comparison?.normalized ? percent(value(row), 1) : amount(value(row), unit)),
    className: "number cost optional",
  });
  /** @type {Column<DiffRow>[]} */
  const columns = [
    {
      title: "Verdict",
      value: (row) => ranks.get(row) ?? 0,
      text: ({ verdict }) => {
        if (unit !== "bytes" || verdict === "unclear") return verdict;
        return verdict === "slower" ? "more" : "less";
      },
      tone,
      className: "number",
    },
    {
      title: "Change",
      value: (row) => row.change ?? Infinity,
      text: ({ change, verdict }) => {
        if (change !== null && change !== -1) return signedPercent(change);
        return verdict === "unclear" ? "?" : change ? "gone" : "new";
      },
      tone,
      className: "number",
    },
    {
      title: "Interval",
      value: (row) => row.interval[0],
      text: range,
      className: "number range optional",
    },
    costColumn(`Base ${comparison?.cost}`, (row) => row.base),
    costColumn(`New ${comparison?.cost}`, (row) => row.new),
    { title: "Function", value: (row) => row.symbol, split: splitName, className: "code" },
    { title: "Object", value: (row) => row.dso, className: "narrow optional" },
  ];
  if (compared.some((row) => row.blocked_in))
    columns.push({ title: "Blocked in", value: (row) => row.blocked_in ?? "" });
  return table(columns, rows, sorting(scene));
}

/** @param {Scene} scene */
export function runPanel({ data }) {
  const pairs = data.facts.run.flatMap(([term, text]) => [
    make("dt", {}, term),
    make("dd", {}, text),
  ]);
  return [make("dl", {}, ...pairs)];
}

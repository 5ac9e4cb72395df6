// Ties the controls to the state, and the state to the views.

import { calleesFirst, callersFirst } from "./boxes.js";
import { load, secondsAt } from "./data.js";
import { amount, byId, count, inputById, make, percent } from "./dom.js";
import { showFilters } from "./filters.js";
import { FlameGraph } from "./flame.js";
import { Memory } from "./memory.js";
import { changesPanel, detailPanel, functionsPanel, linesPanel, runPanel } from "./panels.js";
import { Processes } from "./processes.js";
import { searchOf } from "./search.js";
import { preferEvent, readState, writeState } from "./state.js";
import { Timeline } from "./timeline.js";
import { FunctionCosts, matchedWeight, weigh } from "./weights.js";

const MANY_NODES = 200_000;

/**
 * Returns a function that computes anew only when one of its keys has changed.
 * @template Value
 * @param {() => unknown[]} keys
 * @param {() => Value} compute
 * @returns {() => Value}
 */
function cached(keys, compute) {
  /** @type {{keys: unknown[], value: Value} | undefined} */
  let last;
  return () => {
    const now = keys();
    if (!last?.keys.every((key, i) => key === now[i])) last = { keys: now, value: compute() };
    return /** @type {Value} */ (last?.value);
  };
}

/**
 * Keeps the keyboard's place across the change.
 * @param {HTMLElement} pane
 * @param {Node[]} children
 */
function refill(pane, children) {
  const focused = pane.contains(document.activeElement) ? document.activeElement : null;
  const rows = () => [
    .../** @type {NodeListOf<HTMLElement>} */ (pane.querySelectorAll("tr[tabindex]")),
  ];
  const index = rows().findIndex((row) => row === focused);
  const again = () => document.getElementById(focused?.id ?? "") ?? rows()[index] ?? rows()[0];
  pane.replaceChildren(...children);
  if (focused)
    (again() ?? byId("close") ?? byId(`tab-${state.tab}`)).focus({ preventScroll: true });
}

const data = await load();
const { facts } = data;
const isDiff = Boolean(facts.comparison);
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const tabs = [...byId("tabs").querySelectorAll("button")];
/** @type {Record<string, typeof runPanel | typeof functionsPanel>} */
const panels = {
  functions: isDiff ? changesPanel : functionsPanel,
  lines: linesPanel,
  run: runPanel,
};
preferEvent(facts.firstEvent ?? 0);
let state = readState();

/** @type {import("./state.js").Change} */
function change(changes, keepInHistory = false) {
  state = { ...state, ...changes };
  writeState(state, keepInHistory);
  render();
}

const flame = new FlameGraph(data, change);
const timeline = new Timeline(data, change);
const processes = new Processes(data, change);
const memory = new Memory(data, change);
const selection = () => [state.event, state.from, state.to, state.thread, state.command, state.pid];
const searched = cached(
  () => [state.search, state.pattern],
  () => searchOf(data, state),
);
const weights = cached(selection, () => weigh(data, state, 0));
const baseWeights = cached(selection, () => (isDiff ? weigh(data, state, 1) : undefined));
const findsOnlyInlined = cached(
  () => [searched()],
  () => {
    const found = data.functions.filter((_, func) => searched()?.functions[func]);
    return found.length > 0 && found.every(({ kind }) => kind === "inlined");
  },
);
const withInlined = () =>
  state.inlined || data.functions[state.func]?.kind === "inlined" || findsOnlyInlined();
const costs = cached(
  () => [weights(), withInlined()],
  () => new FunctionCosts(data, weights(), withInlined()),
);
const rootBox = cached(
  () => [weights(), state.inverted],
  () => (state.inverted ? calleesFirst : callersFirst)(data, weights(), baseWeights()),
);

function renderControls() {
  const theme = state.theme || (systemIsDark.matches ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  inputById("event").value = String(state.event);
  inputById("search").value = state.search;
  inputById("pattern").checked = state.pattern;
  inputById("inverted").checked = state.inverted;
  inputById("inlined").checked = withInlined();
  byId("inverted-label").hidden = state.tab !== "flame";
  byId("inlined-label").hidden = state.tab !== "functions" || isDiff;
  byId("summary").textContent = facts.events[state.event]?.summary ?? "No samples.";
  byId("status").textContent = "";
  showFilters(data, state, change, withInlined() && !isDiff);
  for (const tab of tabs) {
    tab.ariaSelected = String(tab.value === state.tab);
    byId(tab.value).hidden = tab.value !== state.tab;
  }
}

/** @param {import("./search.js").Search} search */
function describeMatches({ functions, fault }) {
  const share = (/** @type {import("./weights.js").Weights} */ side) =>
    percent(matchedWeight(data, side, functions), side.size[0]);
  const base = baseWeights();
  if (base && !fault) return `${share(base)} of the base and ${share(weights())} of the new match`;
  return fault || `${share(weights())} of the stacks match`;
}

/** @param {import("./panels.js").Scene} scene */
function renderDetail(scene) {
  const hasDetail =
    !isDiff && state.tab !== "run" && state.func > 0 && state.func < data.functions.length;
  const fill = () =>
    scene.state === state && refill(byId("detail"), hasDetail ? detailPanel(scene) : []);
  byId("detail").hidden = !hasDetail;
  // It takes a pass over every stack, which a zoom should not wait for.
  if (hasDetail && state.tab === "flame" && data.tree.func.length > MANY_NODES)
    setTimeout(fill, 100);
  else fill();
}

function render() {
  // The fragment may come from another recording's page.
  if (!facts.events[state.event]) state.event = 0;
  if (!tabs.some(({ value }) => value === state.tab)) state.tab = "flame";
  renderControls();

  const unit = facts.events[state.event]?.unit ?? "count";
  const steps = facts.events[state.event]?.steps;
  const whole = weights().total[0];
  const search = searched();
  const matches = search?.functions;
  byId("matched").textContent = search ? describeMatches(search) : "";
  memory.show(state);
  const isMoment = memory.shown >= 0;
  byId("selected").textContent =
    (facts.events[state.event]?.summed || isMoment ? "" : `${count(weights().samples)} samples, `) +
    amount(whole, unit) +
    (isMoment ? ` live at ${secondsAt(facts, state.to)} s` : "") +
    (state.from < 0 && state.to < 0 && !facts.untimed
      ? ". Drag along a track to choose a range."
      : "");
  if (!isDiff) timeline.show(state);
  processes.paint(state.pid);

  const scene = { data, state, change, weights: weights(), costs, search, unit };
  renderDetail(scene);
  if (state.tab !== "flame") refill(byId(state.tab), panels[state.tab](scene));
  else flame.show({ root: rootBox(), zoomed: rootBox().follow(state.zoom), matches, unit, steps });
}

function connectControls() {
  const [events, search, pattern, inverted, inlined] = [
    "event",
    "search",
    "pattern",
    "inverted",
    "inlined",
  ].map(inputById);
  events.append(...facts.events.map(({ name }, i) => make("option", { value: String(i) }, name)));
  events.onchange = () => change({ event: Number(events.value) }, true);
  search.oninput = () => change({ search: search.value });
  pattern.onchange = () => change({ pattern: pattern.checked });
  inverted.onchange = () => change({ inverted: inverted.checked, zoom: "" }, true);
  inlined.onchange = () => change({ inlined: inlined.checked, func: -1 }, true);
  byId("theme").onclick = () =>
    change({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" });
  for (const tab of tabs) {
    tab.onclick = () => change({ tab: tab.value, sort: "", linesOf: -1 }, true);
    tab.hidden = isDiff && tab.value === "lines";
  }
  systemIsDark.onchange = render;
  window.onpopstate = () => change({ ...readState(), theme: state.theme });
  window.onkeydown = (event) => {
    if (
      event.key !== "/" ||
      (event.target instanceof HTMLInputElement && event.target.type === "search")
    )
      return;
    search.focus();
    event.preventDefault();
  };
}

document.title = `${facts.title} · evprof`;
byId("title").textContent = byId("title").title = facts.title;
byId("warnings").textContent = facts.warnings.join("\n");
byId("outcome").textContent = facts.comparison?.outcome ?? "";
byId("timeline").hidden = isDiff;
byId("timeline").classList.toggle("untimed", facts.untimed === true);
connectControls();
render();
document.body.dataset.ready = "true";

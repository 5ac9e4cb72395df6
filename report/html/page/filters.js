// Names all that narrows or changes the figures, each with a button that undoes it.

import { secondsAt } from "./data.js";
import { byId, make } from "./dom.js";

/**
 * @param {import("./data.js").Data} data
 * @param {import("./state.js").State} state
 * @param {import("./state.js").Change} change
 * @param {boolean} withInlined
 */
export function showFilters({ facts, functions }, state, change, withInlined) {
  const seconds = (/** @type {number} */ bucket) => secondsAt(facts, bucket);
  const thread = facts.threads[state.thread];
  const process = facts.processes?.find(({ pid }) => pid === state.pid);
  const range = `${seconds(Math.max(state.from, 0))} to ${seconds(state.to < 0 ? facts.buckets : state.to)} s`;
  /** @type {[unknown, string, Partial<import("./state.js").State>][]} */
  const all = [
    [state.from >= 0 || state.to >= 0, range, { from: -1, to: -1 }],
    [thread, `thread ${thread?.name} ${thread?.tid}`, { thread: -1 }],
    [state.command, `command ${state.command}`, { command: "" }],
    [state.pid >= 0, `process ${state.pid} ${process?.label ?? ""}`, { pid: -1 }],
    [
      state.tab === "lines" && functions[state.linesOf],
      `lines of ${functions[state.linesOf]?.name}`,
      { linesOf: -1 },
    ],
    [withInlined, "inlined functions have their own Self", { inlined: false, func: -1 }],
  ];
  const chips = all
    .filter(([isOn]) => isOn)
    .map(([, text, undo]) => {
      const onclick = () => {
        change(undo, true);
        byId("search").focus();
      };
      return make("button", { type: "button", title: `Undo: ${text}`, onclick }, `× ${text}`);
    });
  const fixed = facts.filters ? [make("span", {}, `Made with ${facts.filters}`)] : [];
  byId("filters").replaceChildren(...fixed, ...chips);
  byId("filters").hidden = !fixed.length && !chips.length;
}

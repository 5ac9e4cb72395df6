// What the search box matches: plain text in any letter case, or on request a pattern.

import { splitName } from "./names.js";

/**
 * @typedef {{test: (text: string) => boolean, functions: boolean[], fault: string}} Search
 */

/** @param {import("./data.js").Func} func */
export function shownName({ name, kind }) {
  return kind === "inlined" ? `${name} (inlined)` : name;
}

/**
 * Commands are not functions, so they never match.
 * @param {import("./data.js").Data} data
 * @param {import("./state.js").State} state
 * @returns {Search | undefined}
 */
export function searchOf({ functions }, { search, pattern }) {
  const wanted = search.trim().toLowerCase();
  if (!wanted) return undefined;
  let test = (/** @type {string} */ text) => text.toLowerCase().includes(wanted);
  let fault = "";
  try {
    const expression = pattern && new RegExp(search, "i");
    if (expression) test = (text) => expression.test(text);
  } catch {
    [test, fault] = [() => false, "That is not a regular expression."];
  }
  const matches = (/** @type {import("./data.js").Func} */ func) =>
    test(func.name) ||
    (search.includes("(inlined)") && test(shownName(func))) ||
    (search.includes("…") && test(splitName(func.name).join("")));
  const found = functions.map((func, i) => i > 0 && func.kind !== "command" && matches(func));
  return { test, functions: found, fault };
}

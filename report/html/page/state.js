// What is being looked at. It lives in the URL's fragment, so a view can be linked to.

const DEFAULTS = {
  tab: "flame",
  event: 0,
  from: -1, // Buckets of time; -1 for no limit.
  to: -1,
  thread: -1,
  command: "",
  pid: -1,
  zoom: "", // Function numbers from the root, between dots.
  inverted: false,
  inlined: false,
  search: "",
  pattern: false, // The search is a regular expression.
  linesOf: -1,
  func: -1,
  sort: "",
  theme: "",
};

/**
 * @typedef {typeof DEFAULTS} State
 * @typedef {(changes: Partial<State>, keepInHistory?: boolean) => void} Change
 */

/** @param {number} event the one to show where the fragment names none */
export function preferEvent(event) {
  DEFAULTS.event = event;
}

/** @returns {State} */
export function readState() {
  const given = new URLSearchParams(location.hash.slice(1));
  const entries = Object.entries(DEFAULTS).map(([key, fallback]) => {
    const text = given.get(key);
    if (text === null || typeof fallback === "string") return [key, text ?? fallback];
    if (typeof fallback === "boolean") return [key, text === "true"];
    return [key, /^\d+$/.test(text) ? Number(text) : fallback];
  });
  return Object.fromEntries(entries);
}

/**
 * @param {State} state
 * @param {boolean} keepInHistory whether Back returns to the view before
 */
export function writeState(state, keepInHistory) {
  const changed = Object.entries(state).filter(
    ([key, value]) => value !== DEFAULTS[/** @type {keyof State} */ (key)],
  );
  const fragment = `#${new URLSearchParams(changed.map(([key, value]) => [key, String(value)]))}`;
  if (fragment === (location.hash || "#")) return;
  history[keepInHistory ? "pushState" : "replaceState"](null, "", fragment);
}

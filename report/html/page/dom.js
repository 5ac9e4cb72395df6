// Building elements, and showing numbers. Names enter the page only as text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/** @param {string} name of a colour in the style sheet */
export function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}

/**
 * Clears a canvas at this size, for drawing in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshCanvas(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  return `${(whole ? (100 * part) / whole : 0).toFixed(2).replace(/^-(0.00)/, "$1")}%`;
}

/** @param {number} ratio where 0.1 is +10% */
export function signedPercent(ratio) {
  if (ratio >= 9) return `${Math.round(ratio + 1)}×`;
  return `${ratio <= -0.0005 ? "−" : "+"}${Math.abs(100 * ratio).toFixed(1)}%`;
}

/** @param {number} value */
export function count(value) {
  return Math.round(value).toLocaleString("en-US");
}

/**
 * @param {number} value
 * @param {string} unit "ns", "bytes", "count" or an event's own
 * @returns {string}
 */
export function amount(value, unit) {
  if (value < 0) return `−${amount(-value, unit)}`;
  if (unit === "ns") {
    if (value >= 1e9) return `${(value / 1e9).toFixed(2)} s`;
    return value >= 1e6 ? `${(value / 1e6).toFixed(1)} ms` : `${(value / 1e3).toFixed(0)} µs`;
  }
  if (unit === "bytes") {
    const power = [3, 2, 1].find((each) => value >= 1024 ** each) ?? 0;
    return `${(value / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB"][power]}`;
  }
  const number = value < 100 ? String(+value.toPrecision(4)) : count(value);
  return `${number} ${unit !== "count" ? unit : number === "1" ? "event" : "events"}`;
}

/**
 * From 0 to 1, and the same for the same text.
 * @param {string} text
 */
export function scatter(text) {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) | 0;
  return (Math.imul(hash, 0x9e3779b1) >>> 8) / 2 ** 24;
}

/**
 * Makes a list one Tab stop, inside which the arrow keys move.
 * @param {HTMLElement} list
 * @param {string} selector of its items
 */
export function walkByArrows(list, selector) {
  const items = () => [.../** @type {NodeListOf<HTMLElement>} */ (list.querySelectorAll(selector))];
  list.addEventListener("focusin", ({ target }) => {
    for (const item of items()) item.tabIndex = item === target ? 0 : -1;
  });
  list.addEventListener("keydown", (event) => {
    const all = items();
    const at = all.findIndex((item) => item === event.target);
    const next = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: all.length - 1 }[event.key];
    if (next === undefined) return;
    all[next]?.focus();
    event.preventDefault();
  });
}

/**
 * Text whose first part is shortened if there is no room, so that the second stays whole.
 * @param {string[]} parts
 */
export function inTwoParts(parts) {
  return make("span", { className: "parts" }, ...parts.map((part) => make("span", {}, part)));
}

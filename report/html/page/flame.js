// Draws the flame graph, and moves about in it by pointer and by keyboard.

import { amount, byId, freshCanvas, percent, scatter, signedPercent, themeColour } from "./dom.js";
import { fitName } from "./names.js";

/**
 * @typedef {import("./boxes.js").Box} Box
 * @typedef {{box: Box, x: number, width: number}} Placed
 */

const ROW = 18;
const NARROWEST = 0.6;
const LONGEST_NAME = 120;
const HINT = "Click or Enter zooms in; Escape zooms out; arrow keys move.";
const DIFF_HINT =
  "Red costs more, blue less, and grey is within sampling error. Width is both sides together.";

/**
 * Warm for programs, by object; blue for the kernel; paler if inlined.
 * @param {import("./data.js").Func} func
 * @param {boolean} dark
 */
function colourOf({ name, object, kind }, dark) {
  if (kind === "command") return dark ? "hsl(218 12% 28%)" : "hsl(218 14% 86%)";
  if (kind === "marker") return dark ? "hsl(345 50% 40%)" : "hsl(345 80% 80%)";
  const hue = object.startsWith("[kernel") || kind === "kernel" ? 205 : 14 + 36 * scatter(object);
  const light = (dark ? 30 : 69) + 8 * scatter(name) + (kind === "inlined" ? (dark ? -7 : 10) : 0);
  return `hsl(${hue + 8 * scatter(name)} ${dark ? 52 : 84}% ${light}%)`;
}

/**
 * Grey within two standard errors of sampling, or every sliver would shout.
 * @param {Box} box
 * @param {number[]} steps what one sample weighs on each side
 * @param {boolean} dark
 */
function colourOfChange({ weight, baseWeight }, [step, baseStep], dark) {
  const moved = Math.abs(weight - baseWeight);
  if (moved <= 2 * Math.sqrt(weight * step + baseWeight * baseStep)) {
    return dark ? "hsl(218 8% 25%)" : "hsl(218 10% 89%)";
  }
  const strength = Math.sqrt(moved / Math.max(weight, baseWeight));
  const light = dark ? 24 + 18 * strength : 94 - 26 * strength;
  return `hsl(${weight > baseWeight ? 4 : 212} ${dark ? 15 + 55 * strength : 85}% ${light}%)`;
}

export class FlameGraph {
  /**
   * @param {import("./data.js").Data} data
   * @param {import("./state.js").Change} change
   */
  constructor(data, change) {
    this.data = data;
    this.change = change;
    this.pane = byId("flame");
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("flame-canvas"));
    /** @type {Placed[][]} By depth, left to right. */
    this.rows = [];
    /** @type {{root: Box, zoomed: Box, matches?: boolean[], unit: string,
     *   steps?: number[]} | undefined} */
    this.view = undefined;
    /** @type {Box | undefined} */
    this.cursor = undefined;

    this.pane.onscroll = () => this.paint();
    this.pane.onkeydown = (event) => this.press(event);
    this.canvas.onpointermove = (event) => this.point(this.boxAt(event));
    this.canvas.onpointerleave = () => this.point(undefined);
    this.canvas.onclick = (event) => this.zoom(this.boxAt(event));
    new ResizeObserver(() => this.layOut()).observe(this.pane);
  }

  /** @param {NonNullable<FlameGraph["view"]>} view */
  show(view) {
    if (view.root !== this.view?.root) this.cursor = undefined;
    const moved = view.zoomed !== this.view?.zoomed;
    this.view = view;
    this.layOut();
    if (moved) this.reveal(view.zoomed);
    this.point(this.cursor);
  }

  layOut() {
    const width = this.pane.clientWidth;
    if (!this.view || !width) return;
    const { zoomed } = this.view;
    this.rows = [];
    for (let box = /** @type {Box | null} */ (zoomed); box; box = box.parent) {
      this.rows[box.depth] = [{ box, x: 0, width }];
    }
    const scale = width / zoomed.size;
    for (let row = this.rows[zoomed.depth]; row.length; this.rows.push(row)) {
      const above = row;
      row = [];
      for (let { box, x } of above) {
        for (const child of box.children) {
          const childWidth = child.size * scale;
          if (childWidth >= NARROWEST) row.push({ box: child, x, width: childWidth });
          x += childWidth;
        }
      }
    }
    byId("flame-height").style.height = `${this.rows.length * ROW}px`;
    this.paint();
  }

  paint() {
    const { clientWidth, clientHeight, scrollTop } = this.pane;
    if (!this.view || !clientWidth) return;
    const height = Math.min(clientHeight, this.rows.length * ROW);
    Object.assign(this.canvas.style, { width: `${clientWidth}px`, height: `${height}px` });
    const pen = freshCanvas(this.canvas, clientWidth, height);
    pen.font = "12px ui-monospace, monospace";
    pen.textBaseline = "middle";
    const letter = pen.measureText("m").width;
    const ink = (pen.strokeStyle = themeColour("--ink"));

    const first = Math.floor(scrollTop / ROW);
    for (const row of this.rows.slice(first, first + Math.ceil(height / ROW) + 1)) {
      for (const { box, x, width } of row) {
        const y = box.depth * ROW - scrollTop;
        pen.globalAlpha = box.depth < this.view.zoomed.depth ? 0.55 : 1;
        pen.fillStyle = this.colour(box);
        pen.fillRect(x, y, width > 2 ? width - 1 : width, ROW - 1);
        if (box === this.cursor) pen.strokeRect(x + 0.5, y + 0.5, width - 2, ROW - 2);
        const room = Math.floor((width - 6) / letter);
        if (room < 3) continue;
        pen.fillStyle = ink;
        pen.fillText(this.label(box, room), x + 3, y + ROW / 2);
      }
    }
  }

  /**
   * In a diff, with its change if there is room for both.
   * @param {Box} box
   * @param {number} room
   */
  label({ func, weight, baseWeight }, room) {
    const { name } = this.data.functions[func];
    if (!this.data.facts.comparison) return fitName(name, room);
    const change = !weight ? "gone" : baseWeight ? signedPercent(weight / baseWeight - 1) : "new";
    return name.length + change.length + 2 <= room ? `${name}  ${change}` : fitName(name, room);
  }

  /** @param {Box} box */
  colour(box) {
    const dark = document.documentElement.dataset.theme === "dark";
    const matches = this.view?.matches;
    if (matches?.[box.func]) return dark ? "hsl(285 55% 45%)" : "hsl(285 85% 78%)";
    if (matches) return dark ? "hsl(218 10% 22%)" : "hsl(218 12% 90%)";
    if (this.view?.steps) return colourOfChange(box, this.view.steps, dark);
    if (box.weight < 0) return dark ? "hsl(150 35% 30%)" : "hsl(150 45% 70%)";
    return colourOf(this.data.functions[box.func], dark);
  }

  /** @param {MouseEvent} event */
  boxAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.pane.scrollTop) / ROW)];
    return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.box;
  }

  /** @param {Box} box */
  describe({ func, weight, baseWeight }) {
    const { name, object, kind } = this.data.functions[func];
    const shown = (/** @type {number} */ value) => amount(value, this.view?.unit ?? "count");
    const where = [object, kind === "inlined" ? "inlined" : ""].filter(Boolean).join(", ");
    const subject = where ? `${fitName(name, LONGEST_NAME)} (${where})` : name;
    if (!this.data.facts.comparison) {
      return `${percent(weight, this.view?.root.size ?? 0)} · ${shown(weight)} · ${subject}`;
    }
    const only = weight ? "only in the new side" : "only in the base";
    const change = weight && baseWeight ? signedPercent(weight / baseWeight - 1) : only;
    return `${change} · ${shown(baseWeight)} → ${shown(weight)} · ${subject}`;
  }

  /** @param {Box | undefined} box */
  point(box) {
    const hint = this.data.facts.comparison ? `${DIFF_HINT} ${HINT}` : HINT;
    this.canvas.title = box ? this.describe(box) : "";
    byId("status").textContent = this.canvas.title || hint;
    if (box === this.cursor) return;
    this.cursor = box;
    this.paint();
  }

  /** @param {Box} box */
  reveal({ depth }) {
    const { scrollTop, clientHeight } = this.pane;
    if (depth * ROW < scrollTop || (depth + 3) * ROW > scrollTop + clientHeight) {
      this.pane.scrollTop = depth * ROW - clientHeight / 3;
    }
  }

  /** @param {Box | undefined} box */
  zoom(box) {
    if (box) this.change({ zoom: box.path, func: box.parent ? box.func : -1 }, true);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (!this.view) return;
    const at = this.cursor ?? this.view.zoomed;
    const row = (this.rows[at.depth] ?? []).map(({ box }) => box);
    const below = (this.rows[at.depth + 1] ?? []).filter(({ box }) => box.parent === at);
    /** @type {Record<string, Box | null | undefined>} */
    const moves = {
      ArrowUp: at.parent,
      ArrowDown: below.sort((a, b) => b.width - a.width)[0]?.box,
      ArrowLeft: row[row.indexOf(at) - 1],
      ArrowRight: row[row.indexOf(at) + 1],
    };
    if (event.key === "Enter") this.zoom(at);
    else if (event.key === "Escape") this.zoom(this.view.root);
    else if (event.key in moves && !event.altKey) {
      this.point(moves[event.key] ?? at);
      this.reveal(moves[event.key] ?? at);
    } else return;
    event.preventDefault();
  }
}

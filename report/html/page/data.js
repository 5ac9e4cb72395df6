// Loads what report/html/data.c wrote into the page.

import { byId } from "./dom.js";

/**
 * @typedef {"command" | "marker" | "kernel" | "user" | "inlined"} Kind
 * @typedef {{name: string, object: string, kind: Kind}} Func
 * @typedef {{name: string, summary: string, unit: string, summed?: boolean, scales: number[],
 *   steps?: number[], changes?: number}} EventFacts `changes` is the event whose slices add up to
 *   what was live at any time
 * @typedef {{start: number, step: number, heap: number[], resident: number[]}} Sizes in ns and bytes
 * @typedef {{dso: string, symbol: string, blocked_in?: string,
 *   base: number, new: number, change: number | null,
 *   interval: [number, number | null], verdict: string}} DiffRow
 * @typedef {{outcome: string, cost: string, normalized: boolean,
 *   events: {name: string, rows: DiffRow[]}[]}} Comparison
 * @typedef {{pid: number, name: string, label: string, line: string, start: number,
 *   end: number}} Process its times are in seconds
 * @typedef {object} Facts
 * @property {string} title
 * @property {string[]} warnings
 * @property {[string, string][]} run
 * @property {EventFacts[]} events
 * @property {{name: string, pid: number, tid: number}[]} threads
 * @property {[string, number, number][]} functions name, object, kind
 * @property {string[]} objects
 * @property {string[]} files
 * @property {Record<string, string>} source the text of a line, by its number, if it was embedded
 * @property {number} [firstEvent] the one to open with
 * @property {boolean} [untimed] the samples have no times
 * @property {number} buckets
 * @property {number} bucketSeconds
 * @property {number} startSeconds of the first bucket
 * @property {number} [startUnixMs] the time of day at which the recording started
 * @property {Process[]} [processes] in the order of their starts
 * @property {{over_time: Sizes}} [heap]
 * @property {string} [filters] those that the page was made with
 * @property {Comparison} [comparison]
 * @typedef {Awaited<ReturnType<typeof load>>} Data
 */

/** @type {Kind[]} */
const KINDS = ["command", "marker", "kernel", "user", "inlined"];

/**
 * Where a bucket begins, since the recording's start.
 * @param {Facts} facts
 * @param {number} bucket
 */
export function secondsAt({ startSeconds, bucketSeconds }, bucket) {
  return +(startSeconds + bucket * bucketSeconds).toFixed(6);
}

/** Returns a function that reads the next column: a count, then that many varints. */
async function openColumns() {
  const text = atob(byId("columns").textContent ?? "");
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Response(packed).body?.pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());

  let at = 0;
  const varint = () => {
    let value = bytes[at++] ?? 0;
    if (value < 128) return value;
    value -= 128;
    for (let scale = 128; ; scale *= 128) {
      const byte = bytes[at++] ?? 0;
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  };
  /**
   * @template {Int32Array | Float64Array} Column
   * @param {new (length: number) => Column} Type
   */
  const nextColumn = (Type) => {
    const column = new Type(varint());
    for (let i = 0; i < column.length; i++) column[i] = varint();
    return column;
  };
  return nextColumn;
}

/**
 * Nodes are in preorder, so node n's subtree runs up to end[n]. Node 0 is the root.
 * @param {Int32Array} climbs how many levels lie between the node before and each node's parent
 * @param {Int32Array} func
 */
function linkTree(climbs, func) {
  const parent = new Int32Array(func.length);
  const end = new Int32Array(func.length).fill(func.length);
  for (let node = 1; node < func.length; node++) {
    let above = node - 1;
    for (let left = climbs[node]; left > 0; left--, above = parent[above]) end[above] = node;
    parent[node] = above;
  }
  return { func, parent, end };
}

export async function load() {
  /** @type {Facts} */
  const facts = JSON.parse(byId("facts").textContent ?? "");
  const next = await openColumns();
  const ints = () => next(Int32Array);
  const wide = () => next(Float64Array);

  const tree = linkTree(ints(), ints());
  const lines = { func: ints(), file: ints(), number: ints() };
  // A stack is a node and the line that its samples fell on.
  const stacks = { node: ints(), line: ints() };
  for (let i = 1; i < stacks.node.length; i++) stacks.node[i] += stacks.node[i - 1];
  // A slice is one thread's cells in one bucket of time. `side` is 1 for the base of a diff.
  const slices = { event: ints(), side: ints(), thread: ints(), bucket: ints(), end: ints() };
  const [unit, step] = [wide(), wide()];
  const cells = { stack: ints(), samples: wide(), weight: wide() };

  const sliceWeights = new Float64Array(unit.length);
  for (let slice = 0, cell = 0; slice < unit.length; slice++) {
    slices.end[slice] += cell;
    for (let stack = 0; cell < slices.end[slice]; cell++) {
      cells.stack[cell] = stack += cells.stack[cell];
      const zigzag = cells.weight[cell];
      const steps = zigzag % 2 ? -(zigzag + 1) / 2 : zigzag / 2;
      cells.weight[cell] = cells.samples[cell] * unit[slice] + steps * step[slice];
      sliceWeights[slice] += Math.abs(cells.weight[cell]);
    }
  }

  /** @type {Func[]} */
  const functions = facts.functions.map(([name, object, kind]) => ({
    name,
    object: facts.objects[object],
    kind: KINDS[kind],
  }));
  return { facts, functions, tree, lines, stacks, slices, sliceWeights, cells };
}

// Sums the cells that the event, thread and time range select.

/**
 * @typedef {import("./data.js").Data} Data
 * @typedef {ReturnType<typeof weigh>} Weights
 * @typedef {{func: number, self: number, total: number}} Cost
 */

/**
 * @param {Data["facts"]} facts
 * @param {{thread: number, command: string, pid: number}} choice
 * @param {number} thread
 */
export function isChosenThread({ threads }, choice, thread) {
  return (
    (choice.thread < 0 || choice.thread === thread) &&
    (choice.pid < 0 || choice.pid === threads[thread].pid) &&
    (!choice.command || choice.command === threads[thread].name)
  );
}

/**
 * The weight of each source line that is in a wanted function, or was inlined into one.
 * @param {Data} data
 * @param {Weights} weights
 * @param {(func: number) => boolean} isWanted
 */
export function linesInside({ stacks, lines, tree, functions }, { byStack }, isWanted) {
  const byLine = new Float64Array(lines.func.length);
  for (let stack = 0; stack < byStack.length; stack++) {
    let node = stacks.node[stack];
    while (!isWanted(tree.func[node]) && functions[tree.func[node]].kind === "inlined") {
      node = tree.parent[node];
    }
    if (isWanted(tree.func[node])) byLine[stacks.line[stack]] += byStack[stack];
  }
  return byLine;
}

/**
 * @param {Data} data
 * @param {import("./state.js").State} state
 * @param {number} side
 */
export function weigh({ facts, tree, lines, stacks, slices, cells }, state, side) {
  const byStack = new Float64Array(stacks.node.length);
  const isChosen = facts.threads.map((_, thread) => isChosenThread(facts, state, thread));
  const changes = state.to < 0 ? undefined : facts.events[state.event]?.changes;
  const [event, from] = changes === undefined ? [state.event, state.from] : [changes, -1];
  let samples = 0;
  for (let slice = 0; slice < slices.end.length; slice++) {
    const bucket = slices.bucket[slice];
    if (slices.event[slice] !== event || slices.side[slice] !== side) continue;
    if (!isChosen[slices.thread[slice]]) continue;
    if (bucket < from || (state.to >= 0 && bucket >= state.to)) continue;
    for (let cell = slices.end[slice - 1] ?? 0; cell < slices.end[slice]; cell++) {
      byStack[cells.stack[cell]] += cells.weight[cell];
      samples += cells.samples[cell];
    }
  }

  const scale = facts.events[state.event]?.scales[side] ?? 1;
  const self = new Float64Array(tree.func.length);
  const byLine = new Float64Array(lines.func.length);
  for (let stack = 0; stack < byStack.length; stack++) {
    byStack[stack] *= scale;
    self[stacks.node[stack]] += byStack[stack];
    byLine[stacks.line[stack]] += byStack[stack];
  }
  const total = self.slice();
  // Shares and widths are of sizes, to which negative values add too.
  const size = self.map(Math.abs);
  for (let node = total.length - 1; node > 0; node--) {
    total[tree.parent[node]] += total[node];
    size[tree.parent[node]] += size[node];
  }
  return { samples, self, total, size, byStack, byLine };
}

/**
 * Adds up subtrees by a key. One that lies inside another with the same key is left out, so
 * recursion counts once.
 * @param {Data} data
 * @param {Weights} weights
 * @param {number} keys
 * @param {(node: number) => number} keyOf -1 to pass a node over
 * @param {number[]} [nodes] the only ones that can have a key, in order
 */
function sumSubtrees({ tree }, { total, size }, keys, keyOf, nodes) {
  const sums = new Float64Array(keys);
  const coveredUntil = new Int32Array(keys);
  const add = (/** @type {number} */ node) => {
    const key = keyOf(node);
    if (key < 0 || node < coveredUntil[key]) return;
    sums[key] += total[node];
    coveredUntil[key] = tree.end[node];
  };
  if (nodes) nodes.forEach(add);
  else for (let at = 1; at < total.length; at = size[at] ? at + 1 : tree.end[at]) add(at);
  return sums;
}

/**
 * The weight of the stacks that hold a match.
 * @param {Data} data
 * @param {Weights} weights
 * @param {boolean[]} matches by function
 */
export function matchedWeight(data, weights, matches) {
  return sumSubtrees(data, weights, 1, (node) => (matches[data.tree.func[node]] ? 0 : -1))[0];
}

/** Costs by function. Unless they are asked for, inlined functions are part of their host. */
export class FunctionCosts {
  /**
   * @param {Data} data
   * @param {Weights} weights
   * @param {boolean} withInlined
   */
  constructor(data, weights, withInlined) {
    const { tree, functions } = data;
    this.data = data;
    this.weights = weights;
    const merges = functions.map(({ kind }) => kind === "inlined" && !withInlined);
    /** By node: the function that it counts for. */
    this.owner = tree.func.slice();
    this.self = new Float64Array(functions.length);
    for (let node = 1; node < this.owner.length; node++) {
      if (merges[this.owner[node]]) this.owner[node] = this.owner[tree.parent[node]];
      this.self[this.owner[node]] += weights.self[node];
    }
    this.total = this.sum((node) => this.owner[node]);
  }

  /**
   * @param {(node: number) => number} keyOf
   * @param {number[]} [nodes]
   */
  sum(keyOf, nodes) {
    const { owner } = this;
    const { func } = this.data.tree;
    const ownKeyOf = (/** @type {number} */ node) =>
      func[node] === owner[node] ? keyOf(node) : -1;
    return sumSubtrees(this.data, this.weights, this.self.length, ownKeyOf, nodes);
  }

  /** @param {number} func */
  nodesOf(func) {
    const nodes = [];
    for (let node = 0; (node = this.owner.indexOf(func, node + 1)) > 0;) nodes.push(node);
    return nodes;
  }

  /** @param {Float64Array} totals */
  listed(totals) {
    /** @type {Cost[]} */
    const costs = [];
    totals.forEach(
      (total, func) =>
        (total || this.self[func]) && costs.push({ func, self: this.self[func], total }),
    );
    return costs.sort((a, b) => Math.abs(b.total) - Math.abs(a.total));
  }

  /** @param {number} func */
  callers(func) {
    const { owner } = this;
    const { parent } = this.data.tree;
    const callerOf = (/** @type {number} */ node) => (parent[node] ? owner[parent[node]] : -1);
    return this.listed(this.sum(callerOf, this.nodesOf(func)));
  }

  /** @param {number} func */
  callees(func) {
    const { owner } = this;
    const { end } = this.data.tree;
    const children = [];
    for (const node of this.nodesOf(func)) {
      for (let child = node + 1; child < end[node]; child = end[child]) children.push(child);
    }
    children.sort((a, b) => a - b);
    return this.listed(this.sum((node) => owner[node], children));
  }
}

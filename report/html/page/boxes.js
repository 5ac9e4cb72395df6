// The boxes of a flame graph, in either direction. Children are made when they are first asked
// for, so the work follows what is wide enough to see.

/**
 * @typedef {import("./data.js").Data} Data
 * @typedef {import("./weights.js").Weights} Weights
 */

export class Box {
  /**
   * @param {Box | null} parent
   * @param {number} func
   * @param {(box: Box) => Box[]} expand
   */
  constructor(parent, func, expand) {
    this.parent = parent;
    this.func = func;
    this.expand = expand;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.weight = 0;
    this.baseWeight = 0; // In a diff.
    /** Both sides of a diff take room, so that what was removed shows too. So do negative values. */
    this.size = 0;
    /** @type {number[]} Top down, its node; inverted, pairs of a leaf and its ancestor here. */
    this.nodes = [];
    /** @type {Box[] | undefined} */
    this.known = undefined;
  }

  get children() {
    return (this.known ??= this.expand(this));
  }

  /** @returns {string} */
  get path() {
    const funcs = [];
    for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) funcs.push(box.func);
    return funcs.reverse().join(".");
  }

  /**
   * The box at this path, or as far along it as there are samples.
   * @param {string} path
   */
  follow(path) {
    let box = /** @type {Box} */ (this);
    for (const func of path ? path.split(".").map(Number) : []) {
      const child = box.children.find((each) => each.func === func);
      if (!child) break;
      box = child;
    }
    return box;
  }
}

/**
 * @param {Data} data
 * @param {Weights} weights
 * @param {Weights | undefined} base
 */
export function callersFirst({ tree }, weights, base) {
  /**
   * @param {Box | null} parent
   * @param {number} node
   */
  const boxOf = (parent, node) => {
    const box = new Box(parent, tree.func[node], expand);
    box.nodes.push(node);
    box.weight = weights.total[node];
    box.baseWeight = base?.total[node] ?? 0;
    box.size = weights.size[node] + (base?.size[node] ?? 0);
    return box;
  };
  /** @type {(box: Box) => Box[]} */
  const expand = (box) => {
    const children = [];
    for (let node = box.nodes[0] + 1; node < tree.end[box.nodes[0]]; node = tree.end[node]) {
      if (weights.size[node] || base?.size[node]) children.push(boxOf(box, node));
    }
    return children;
  };
  return boxOf(null, 0);
}

/**
 * @param {Data} data
 * @param {Weights} weights
 * @param {Weights | undefined} base
 */
export function calleesFirst({ tree, functions }, weights, base) {
  /** @type {(Box | undefined)[]} */
  const byFunction = new Array(functions.length).fill(undefined);
  /** @type {(box: Box) => Box[]} */
  const expand = (box) => {
    const children = [];
    for (let i = 0; i < box.nodes.length; i += 2) {
      const leaf = box.nodes[i];
      const node = box.nodes[i + 1];
      if (!node) continue;
      const child = (byFunction[tree.func[node]] ??= new Box(box, tree.func[node], expand));
      if (!child.nodes.length) children.push(child);
      child.nodes.push(leaf, tree.parent[node]);
      child.weight += weights.self[leaf];
      child.baseWeight += base?.self[leaf] ?? 0;
      child.size += Math.abs(weights.self[leaf]) + Math.abs(base?.self[leaf] ?? 0);
    }
    for (const child of children) byFunction[child.func] = undefined;
    box.nodes = [];
    return children.sort((a, b) => b.size - a.size);
  };

  const root = new Box(null, tree.func[0], expand);
  root.weight = weights.total[0];
  root.baseWeight = base?.total[0] ?? 0;
  root.size = weights.size[0] + (base?.size[0] ?? 0);
  for (let node = 1; node < tree.func.length; node++) {
    if (weights.self[node] || base?.self[node]) root.nodes.push(node, node);
  }
  return root;
}

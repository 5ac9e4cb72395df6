// The heap beside the resident size, over time. A click shows what was live then.

import { secondsAt } from "./data.js";
import { amount, byId, freshCanvas, themeColour } from "./dom.js";

export class Memory {
  /**
   * @param {import("./data.js").Data} data
   * @param {import("./state.js").Change} change
   */
  constructor({ facts }, change) {
    this.facts = facts;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("memory-curves"));
    this.live = facts.events.findIndex(({ changes }) => changes !== undefined);
    /** The bucket at whose end the live blocks are shown, or -1. */
    this.shown = -1;
    this.heap = this.byBucket("heap");
    this.resident = this.byBucket("resident");
    byId("memory").hidden = !facts.heap?.over_time.heap.length;

    const { canvas } = this;
    const bucketAt = (/** @type {MouseEvent} */ { offsetX }) =>
      Math.floor((offsetX / canvas.clientWidth) * facts.buckets);
    const choose = (/** @type {number} */ bucket) => {
      const to = Math.max(1, Math.min(facts.buckets, bucket + 1));
      if (this.live >= 0) change({ event: this.live, from: -1, to, zoom: "" }, true);
    };
    canvas.onclick = (event) => choose(bucketAt(event));
    canvas.onpointermove = (event) => this.describe(bucketAt(event));
    canvas.onpointerleave = () => this.describe(this.shown);
    canvas.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step) choose(this.shown + step);
    };
    new ResizeObserver(() => this.paint()).observe(canvas);
  }

  /**
   * The highest value in each of the page's buckets.
   * @param {"heap" | "resident"} curve
   */
  byBucket(curve) {
    const { heap, buckets } = this.facts;
    const { start = 0, step = 1, [curve]: values = [] } = heap?.over_time ?? {};
    const stepAt = (/** @type {number} */ bucket) =>
      Math.max(0, Math.floor((secondsAt(this.facts, bucket) * 1e9 - start) / step));
    return Array.from({ length: buckets }, (_, bucket) =>
      Math.max(0, ...values.slice(stepAt(bucket), stepAt(bucket + 1) + 1)),
    );
  }

  /** @param {number} bucket -1 for all of them */
  describe(bucket) {
    const at = (/** @type {number[]} */ values) =>
      amount(values[bucket] ?? Math.max(...values), "bytes");
    const text = `Heap ${at(this.heap)}, resident ${at(this.resident)}`;
    byId("memory-sizes").textContent = text;
    this.canvas.ariaValueNow = String(Math.max(bucket, 0));
    this.canvas.ariaValueMax = String(this.facts.buckets - 1);
    this.canvas.ariaValueText = text;
  }

  /** @param {import("./state.js").State} state */
  show({ event, to }) {
    this.shown = event === this.live && to > 0 ? to - 1 : -1;
    this.describe(this.shown);
    this.paint();
  }

  paint() {
    const { clientWidth, clientHeight } = this.canvas;
    if (!clientWidth) return;
    const pen = freshCanvas(this.canvas, clientWidth, clientHeight);
    const step = clientWidth / this.facts.buckets;
    const scale = (clientHeight - 3) / Math.max(1, ...this.heap, ...this.resident);
    const trace = (/** @type {number[]} */ values) => {
      pen.beginPath();
      pen.moveTo(0, clientHeight);
      values.forEach((value, bucket) => {
        pen.lineTo(bucket * step, clientHeight - value * scale);
        pen.lineTo((bucket + 1) * step, clientHeight - value * scale);
      });
      pen.lineTo(clientWidth, clientHeight);
    };
    trace(this.heap);
    pen.fillStyle = themeColour("--heat");
    pen.fill();
    trace(this.resident);
    pen.strokeStyle = themeColour("--ink");
    pen.stroke();
    pen.fillStyle = themeColour("--accent");
    if (this.shown >= 0) pen.fillRect((this.shown + 1) * step - 2, 0, 2, clientHeight);
  }
}

// One track for each thread. Dragging chooses a range of time, and a track's name its thread.

import { byId, freshCanvas, inputById, make, themeColour } from "./dom.js";

/**
 * @typedef {import("./state.js").State} State
 * @typedef {{thread: number, weights: Float64Array, button: HTMLButtonElement,
 *   canvas: HTMLCanvasElement}} Track
 */

const MOST_TRACKS = 200;

export class Timeline {
  /**
   * @param {import("./data.js").Data} data
   * @param {import("./state.js").Change} change
   */
  constructor(data, change) {
    this.data = data;
    this.change = change;
    /** @type {Track[]} */
    this.tracks = [];
    /** @type {State | undefined} */
    this.state = undefined;

    const { bucketSeconds, buckets } = data.facts;
    for (const end of /** @type {const} */ (["from", "to"])) {
      const input = inputById(end);
      input.step = String(bucketSeconds);
      input.onchange = () => {
        const bucket = Math.round(input.valueAsNumber / bucketSeconds);
        change({ [end]: bucket >= 0 ? Math.min(bucket, buckets) : -1 });
      };
    }
    byId("everything").onclick = () => change({ from: -1, to: -1, thread: -1 }, true);
    new ResizeObserver(() => this.paint()).observe(byId("tracks"));
  }

  /** @param {State} state */
  show(state) {
    const { bucketSeconds, buckets } = this.data.facts;
    if (state.event !== this.state?.event) this.makeTracks(state.event);
    this.state = state;
    const seconds = (/** @type {number} */ bucket) => String(+(bucket * bucketSeconds).toFixed(6));
    inputById("from").value = seconds(Math.max(state.from, 0));
    inputById("to").value = seconds(state.to < 0 ? buckets : state.to);
    byId("everything").hidden = state.from < 0 && state.to < 0 && state.thread < 0;
    this.paint();
  }

  /** @param {number} event */
  makeTracks(event) {
    const { facts, slices, sliceWeights } = this.data;
    const sums = new Float64Array(facts.threads.length);
    sliceWeights.forEach((weight, slice) => {
      if (slices.event[slice] === event) sums[slices.thread[slice]] += weight;
    });
    const busy = [...sums.keys()].filter((thread) => sums[thread]);
    const shown = busy.sort((a, b) => sums[b] - sums[a]).slice(0, MOST_TRACKS);
    const all = this.makeTrack(-1, `All ${busy.length} threads`);
    const own = new Map(
      shown.map((thread) => {
        const { name, tid } = facts.threads[thread];
        return [thread, this.makeTrack(thread, `${name} ${tid}`)];
      }),
    );
    sliceWeights.forEach((weight, slice) => {
      if (slices.event[slice] !== event) return;
      all.weights[slices.bucket[slice]] += weight;
      const track = own.get(slices.thread[slice]);
      if (track) track.weights[slices.bucket[slice]] += weight;
    });

    this.tracks = [...(busy.length > 1 ? [all] : []), ...own.values()];
    const rest = busy.length - shown.length;
    byId("tracks").replaceChildren(
      ...this.tracks.map(({ button, canvas }) =>
        make("div", { className: "track" }, button, canvas),
      ),
      make("small", {}, rest ? `${rest} quieter threads have no track of their own.` : ""),
    );
  }

  /**
   * @param {number} thread
   * @param {string} name
   * @returns {Track}
   */
  makeTrack(thread, name) {
    const onclick = () =>
      this.change({ thread: this.state?.thread === thread ? -1 : thread }, true);
    const canvas = make("canvas");
    canvas.onpointerdown = (event) => this.drag(canvas, event);
    const button = make("button", { type: "button", title: name, onclick }, name);
    return { thread, weights: new Float64Array(this.data.facts.buckets), button, canvas };
  }

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {PointerEvent} down
   */
  drag(canvas, down) {
    const { buckets } = this.data.facts;
    const bucketAt = (/** @type {PointerEvent} */ { offsetX }) =>
      Math.max(0, Math.min(buckets, Math.round((offsetX / canvas.clientWidth) * buckets)));
    const anchor = bucketAt(down);
    const rangeTo = (/** @type {PointerEvent} */ event) => {
      const [from, to] = [anchor, bucketAt(event)].sort((a, b) => a - b);
      return from === to ? { from: -1, to: -1 } : { from, to };
    };
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (event) => this.paint(rangeTo(event));
    canvas.onpointerup = (event) => this.change(rangeTo(event), true);
    canvas.onlostpointercapture = () => (canvas.onpointermove = canvas.onpointerup = null);
  }

  /** @param {{from: number, to: number} | undefined} range */
  paint(range = this.state) {
    if (!range || !this.state || !this.tracks.length) return;
    const { buckets } = this.data.facts;
    const [from, to] = [Math.max(range.from, 0), range.to < 0 ? buckets : range.to];
    const [heat, faint, chosen] = ["--heat", "--rule", "--chosen"].map(themeColour);
    const { clientWidth, clientHeight } = this.tracks[0].canvas;
    const step = clientWidth / buckets;
    const peakOf = (/** @type {Track} */ { weights }) =>
      weights.reduce((a, b) => Math.max(a, b), 0);
    // Threads share one scale, so that they can be compared.
    const threadPeak = Math.max(...this.tracks.filter(({ thread }) => thread >= 0).map(peakOf));

    for (const track of this.tracks) {
      const included = this.state.thread < 0 || this.state.thread === track.thread;
      track.button.ariaPressed = String(track.thread >= 0 && this.state.thread === track.thread);
      const pen = freshCanvas(track.canvas, clientWidth, clientHeight);
      pen.fillStyle = chosen;
      if (included && to - from < buckets)
        pen.fillRect(from * step, 0, (to - from) * step, clientHeight);
      const peak = track.thread < 0 ? peakOf(track) : threadPeak;
      track.weights.forEach((weight, bucket) => {
        if (!weight) return;
        const height = Math.max(1, (weight / peak) * (clientHeight - 3));
        const left = Math.round(bucket * step);
        pen.fillStyle = included && bucket >= from && bucket < to ? heat : faint;
        pen.fillRect(
          left,
          clientHeight,
          Math.max(1, Math.round((bucket + 1) * step) - left),
          -height,
        );
      });
    }
  }
}

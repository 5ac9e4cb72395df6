// A track for each thread, and for each command that has several. Dragging chooses a range of
// time, and a track's name its threads.

import { secondsAt } from "./data.js";
import {
  byId,
  count,
  freshCanvas,
  inputById,
  inTwoParts,
  make,
  themeColour,
  walkByArrows,
} from "./dom.js";
import { splitAtLast } from "./names.js";
import { isChosenThread } from "./weights.js";

/**
 * @typedef {import("./state.js").State} State
 * @typedef {{thread: number, command: string, pid: number}} Choice
 * @typedef {{choice: Choice, threads: number[], weights: Float64Array, button: HTMLButtonElement,
 *   canvas: HTMLCanvasElement}} Track
 */

const MOST_TRACKS = 60;
const TIME_OF_DAY = new Intl.DateTimeFormat("en-GB", { timeStyle: "long" });
const EVERY_THREAD = { thread: -1, command: "", pid: -1 };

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

    const { bucketSeconds, startSeconds } = data.facts;
    for (const end of /** @type {const} */ (["from", "to"])) {
      const input = inputById(end);
      input.step = String(bucketSeconds);
      input.min = String(startSeconds);
      input.onchange = () =>
        this.type(end, Math.round((input.valueAsNumber - startSeconds) / bucketSeconds));
    }
    byId("everything").onclick = () => {
      change({ from: -1, to: -1, ...EVERY_THREAD }, true);
      byId("from").focus();
    };
    byId("find-thread").oninput = () => {
      this.makeTracks(this.state?.event ?? 0);
      this.paint();
    };
    walkByArrows(byId("tracks"), "button");
    new ResizeObserver(() => this.paint()).observe(byId("tracks"));
  }

  /**
   * @param {"from" | "to"} end
   * @param {number} bucket
   */
  type(end, bucket) {
    if (!this.state) return;
    const { buckets } = this.data.facts;
    const range = { ...this.state, [end]: bucket >= 0 ? Math.min(bucket, buckets) : -1 };
    const ends = (/** @type {State} */ { from, to }) => [Math.max(from, 0), to < 0 ? buckets : to];
    if (String(ends(range)) === String(ends(this.state))) return;
    if (ends(range)[0] < ends(range)[1]) {
      this.change({ from: range.from, to: range.to }, true);
      return;
    }
    this.show(this.state);
    byId("refusal").textContent = "A range must end after it starts.";
  }

  /** @param {State} state */
  show(state) {
    byId("refusal").textContent = "";
    const { facts } = this.data;
    if (state.event !== this.state?.event) this.makeTracks(state.event);
    this.state = state;
    const ends = [Math.max(state.from, 0), state.to < 0 ? facts.buckets : state.to].map((bucket) =>
      secondsAt(facts, bucket),
    );
    [inputById("from").value, inputById("to").value] = ends.map(String);
    const start = facts.startUnixMs;
    byId("time-of-day").textContent = start
      ? ends.map((seconds) => TIME_OF_DAY.format(start + 1000 * seconds)).join(" to ")
      : "";
    byId("everything").hidden =
      state.from < 0 && state.to < 0 && state.thread < 0 && state.pid < 0 && !state.command;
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
    busy.sort((a, b) => sums[b] - sums[a]);
    const wanted = inputById("find-thread").value.trim().toLowerCase();
    const found = this.listChoices(busy, sums).filter(({ name, line }) =>
      `${name} ${line}`.toLowerCase().includes(wanted),
    );
    this.tracks = found.slice(0, MOST_TRACKS).map((each, index) => this.makeTrack(each, index));

    /** @type {Track[][]} */
    const tracksOf = facts.threads.map(() => []);
    for (const track of this.tracks) track.threads.forEach((each) => tracksOf[each].push(track));
    sliceWeights.forEach((weight, slice) => {
      if (slices.event[slice] !== event) return;
      for (const track of tracksOf[slices.thread[slice]])
        track.weights[slices.bucket[slice]] += weight;
    });
    const rest = found.length - this.tracks.length;
    const remark = rest ? `Find any of the ${count(rest)} quieter ones by its name or number.` : "";
    byId("find-thread").hidden = busy.length < 2;
    byId("tracks").hidden = facts.untimed === true && busy.length < 2;
    byId("tracks").replaceChildren(
      ...this.tracks.map(({ button, canvas }) =>
        make("div", { className: "track" }, button, canvas),
      ),
      make("small", {}, found.length || !wanted ? remark : "No thread has that name."),
    );
  }

  /**
   * @param {number[]} busy threads, the busiest first
   * @param {Float64Array} sums by thread
   */
  listChoices(busy, sums) {
    const total = (/** @type {number[]} */ members) => members.reduce((a, b) => a + sums[b], 0);
    const { threads, processes = [] } = this.data.facts;
    const lines = new Map(processes.map(({ pid, line }) => [pid, line]));
    /** @type {Map<string, number[]>} */
    const commands = new Map(busy.map((thread) => [threads[thread].name, []]));
    for (const thread of busy) commands.get(threads[thread].name)?.push(thread);
    /** @type {(name: string, members: number[], choice: Partial<Choice>, line?: string) =>
     *   {name: string, members: number[], choice: Choice, line: string}} */
    const entry = (name, members, choice, line = "") => ({
      name,
      members,
      choice: { ...EVERY_THREAD, ...choice },
      line,
    });
    return [
      ...(busy.length > 1 ? [entry(`All ${count(busy.length)} threads`, busy, {})] : []),
      ...[...commands]
        .filter(([, members]) => members.length > 1 && commands.size > 1)
        .sort(([, a], [, b]) => total(b) - total(a))
        .map(([command, members]) =>
          entry(`${command}, ${count(members.length)} threads`, members, { command }),
        ),
      ...busy.map((thread) => {
        const { name, pid, tid } = threads[thread];
        return entry(tid < 0 ? name : `${name} ${tid}`, [thread], { thread }, lines.get(pid));
      }),
    ];
  }

  /** @param {Choice} choice */
  isChosen({ thread, command }) {
    return thread >= 0
      ? thread === this.state?.thread
      : !!command && command === this.state?.command;
  }

  /**
   * @param {ReturnType<Timeline["listChoices"]>[0]} entry
   * @param {number} index
   * @returns {Track}
   */
  makeTrack({ name, members, choice, line }, index) {
    const onclick = () => this.change(this.isChosen(choice) ? EVERY_THREAD : choice, true);
    const canvas = make("canvas");
    canvas.onpointerdown = (event) => this.drag(canvas, event);
    const tabIndex = index ? -1 : 0;
    const label = choice.thread < 0 ? name : inTwoParts(splitAtLast(name, " "));
    const button = make(
      "button",
      { type: "button", title: line || name, tabIndex, onclick },
      label,
    );
    const weights = new Float64Array(this.data.facts.buckets);
    return { choice, threads: members, weights, button, canvas };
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
    const threadPeak = Math.max(
      ...this.tracks.filter(({ choice }) => choice.thread >= 0).map(peakOf),
    );
    const { state } = this;

    for (const track of this.tracks) {
      const included = track.threads.some((each) => isChosenThread(this.data.facts, state, each));
      track.button.ariaPressed = String(this.isChosen(track.choice));
      const pen = freshCanvas(track.canvas, clientWidth, clientHeight);
      pen.fillStyle = chosen;
      if (included && to - from < buckets)
        pen.fillRect(from * step, 0, (to - from) * step, clientHeight);
      const peak = track.choice.thread < 0 ? peakOf(track) : threadPeak;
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

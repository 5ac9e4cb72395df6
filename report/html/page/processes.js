// Draws each process as a bar on the time axis. Few bars above each other are a serial stretch.

import { amount, byId, freshCanvas, scatter, themeColour } from "./dom.js";

/** @typedef {import("./data.js").Process} Process */

const HIGHEST = 132;
const [THINNEST, THICKEST] = [2, 16];

export class Processes {
  /**
   * @param {import("./data.js").Data} data
   * @param {import("./state.js").Change} change
   */
  constructor({ facts }, change) {
    this.facts = facts;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("lives"));
    this.chosen = -1;
    /** @type {Process[][]} Each process takes the first lane that is free. */
    this.lanes = [];
    for (const process of facts.processes ?? []) {
      const lane = this.lanes.find((each) => each[each.length - 1].end <= process.start);
      if (lane) lane.push(process);
      else this.lanes.push([process]);
    }
    this.step = Math.max(THINNEST, Math.min(THICKEST, Math.floor(HIGHEST / this.lanes.length)));
    byId("processes").hidden = (facts.processes?.length ?? 0) < 2;
    byId("process-count").textContent = `${facts.processes?.length} processes`;

    this.canvas.onpointermove = (event) => {
      const process = this.processAt(event);
      byId("status").textContent = this.canvas.title = process
        ? `${amount(1e9 * (process.end - process.start), "ns")} · pid ${process.pid} · ${process.line}`
        : "";
    };
    this.canvas.onclick = (event) => {
      const pid = this.processAt(event)?.pid ?? -1;
      change({ pid: pid === this.chosen ? -1 : pid, thread: -1, command: "" }, true);
    };
    new ResizeObserver(() => this.paint()).observe(byId("processes"));
  }

  /** @param {Process} process */
  place({ start, end }) {
    const { startSeconds, buckets, bucketSeconds } = this.facts;
    const scale = this.canvas.clientWidth / (buckets * bucketSeconds);
    return { x: (start - startSeconds) * scale, width: Math.max(1, (end - start) * scale) };
  }

  /** @param {MouseEvent} event */
  processAt({ offsetX, offsetY }) {
    return this.lanes[Math.floor(offsetY / this.step)]?.find((process) => {
      const { x, width } = this.place(process);
      return offsetX >= x && offsetX <= x + width;
    });
  }

  /** @param {number} pid */
  paint(pid = this.chosen) {
    this.chosen = pid;
    const height = this.lanes.length * this.step;
    if (!this.canvas.clientWidth) return;
    this.canvas.style.height = `${height}px`;
    const pen = freshCanvas(this.canvas, this.canvas.clientWidth, height);
    const [ink, faint] = ["--ink", "--rule"].map(themeColour);
    const light = document.documentElement.dataset.theme === "dark" ? "38% 36%" : "62% 76%";
    pen.font = "11px ui-monospace, monospace";
    pen.textBaseline = "middle";
    const letter = pen.measureText("m").width;
    this.lanes.forEach((lane, index) => {
      for (const process of lane) {
        const { x, width } = this.place(process);
        const isOn = pid < 0 || pid === process.pid;
        pen.fillStyle = isOn ? `hsl(${360 * scatter(process.name)} ${light})` : faint;
        pen.fillRect(x, index * this.step, width > 3 ? width - 1 : width, this.step - 1);
        const room = Math.floor((width - 4) / letter);
        if (this.step < 12 || room < 2) continue;
        pen.fillStyle = ink;
        pen.fillText(process.label.slice(0, room), Math.max(x, 0) + 2, (index + 0.5) * this.step);
      }
    });
  }
}

// The line between two pictures on a stage. The console joins them; this is only the handle.

import { h } from "../dom.js";

export class Wipe {
  #left = h("span.tag");
  #right = h("span.tag");

  /** `view.wiping` shows it, and `view.wipe` is its place across the visible picture, 0 to 1. */
  constructor(stage, view) {
    Object.assign(this, { stage, view });
    const range = { type: "range", min: 0, max: 1, step: 0.002, value: view.wipe };
    const input = h("input", { ...range, "aria-label": "Wipe" });
    input.addEventListener("input", () => {
      view.wipe = input.valueAsNumber;
      this.place();
      stage.refresh({ coarse: false });
    });
    this.element = h(".wipe", { hidden: true }, h(".line"), input, this.#left, this.#right);
    stage.element.append(this.element);
  }

  label(left, right) {
    [this.#left.textContent, this.#right.textContent] = [left, right];
    this.element.hidden = !this.view.wiping;
  }

  place() {
    const { x, y, width, height } = this.stage.region();
    const [left, top] = this.stage.toScreen([x, y]);
    const [right, bottom] = this.stage.toScreen([x + width, y + height]);
    const box = { left, top, width: right - left, height: bottom - top };
    for (const [side, px] of Object.entries(box)) this.element.style[side] = `${px}px`;
    this.element.style.setProperty("--at", this.view.wipe);
  }
}

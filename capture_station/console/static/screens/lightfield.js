// The light-field viewer. Focus is a disparity in px per view; aperture and viewpoint are in views.

import { clamp, h, put, remembered, shortcuts, svg } from "../dom.js";
import { counted, rounded } from "../format.js";
import { clipSection, exportSection, lightFieldExports } from "../parts/exports.js";
import { describe, download, point } from "../parts/served.js";
import { Stage } from "../parts/stage.js";
import { resultSection, viewerLayout } from "../parts/viewer.js";
import { button, hint, section, slider } from "../parts/widgets.js";

const DRAG_PX_PER_VIEW = 70;
const FASTEST_HZ = 60;

export async function lightfield(context) {
  const info = await describe("lightfield", context.path);
  return new LightFieldViewer(context, info).element;
}

class LightFieldViewer {
  #pupil = h(".pupil");
  #estimated = h("span.tag.caution", { hidden: true }, "Not filmed: estimated from its neighbours");
  #playing = null;

  constructor(context, info) {
    Object.assign(this, { info, result: context.path, title: context.title });
    const defaults = { index: 0, focus: 0, aperture: Math.max(...info.grid), down: 0, right: 0 };
    this.view = remembered(`lightfield ${context.folder} ${info.result_id}`, defaults);
    this.stage = new Stage({
      size: info.size,
      memory: this.view,
      kind: "lightfield",
      query: (_, shrink) => ({ ...this.#sight(), shrink }),
      onPick: (point) => this.#focusOn(point),
      onDrag: (dx, dy) => this.#look(dy / DRAG_PX_PER_VIEW, dx / DRAG_PX_PER_VIEW),
      signal: context.signal,
    });
    this.stage.element.append(this.#estimated);
    const saveFrame = () => {
      const query = this.#sight();
      return download(`${this.title}-frame${query.frame}.png`, "lightfield/download", { query });
    };
    const centre = button("Centre", () => this.#change({ down: 0, right: 0 }));
    this.element = viewerLayout({
      ...context,
      info,
      stage: this.stage,
      save: download && button("Download", saveFrame, { title: "This frame as shown, as a PNG" }),
      below: this.#transport(context.signal),
      help: "Click to focus there, drag to move the viewpoint, scroll to zoom.",
      sections: [
        section("Lens", this.#sliders()),
        section("Viewpoint", h(".beside", this.#pupil, h(".stacked", hint(PUPIL_HINT), centre))),
        download && clipSection(context, this.view),
        download && exportSection("lightfield", context, lightFieldExports(info, this.view)),
        resultSection(info, summary(info)),
      ],
    });
    this.#change({});
  }

  get #frame() {
    return this.info.frames[Math.min(this.view.index, this.info.frames.length - 1)];
  }

  #sight() {
    const { focus, aperture, down, right } = this.view;
    return { result: this.result, frame: this.#frame, focus, aperture, down, right };
  }

  #sliders() {
    const [near, far] = this.info.disparity_range;
    const depths = { min: Math.floor(near - 0.5), max: Math.ceil(far + 0.5), step: 0.02, value: 0 };
    const widths = {
      min: 1,
      max: Math.max(...this.info.grid),
      step: 0.1,
      value: this.view.aperture,
    };
    const disparity = (focus) => `${focus.toFixed(2)} px per view`;
    const width = (views) => (views > 1 ? `${views.toFixed(1)} views wide` : "pinhole");
    this.focus = slider("Focus", { ...depths, describe: disparity }, (focus) =>
      this.#change({ focus }),
    );
    const open = (aperture) => this.#change({ aperture });
    return [this.focus, slider("Aperture", { ...widths, describe: width }, open)];
  }

  #transport(signal) {
    const { frames, rate_hz } = this.info;
    const time = (index) => `${frames[index]}, ${(frames[index] / rate_hz).toFixed(2)} s`;
    const range = { min: 0, max: frames.length - 1, step: 1, value: 0, describe: time };
    const seek = (index) => {
      this.#play(false);
      this.#change({ index: clamp(index, 0, frames.length - 1) });
    };
    const playOrPause = () => this.#play(!this.#playing);
    this.timeline = slider("Frame", range, seek);
    this.playButton = button("Play", playOrPause, { kind: "primary", title: "Space" });
    const step = (by) => () => seek(this.view.index + by);
    shortcuts({ " ": playOrPause, ",": step(-1), ".": step(1) }, signal);
    signal.addEventListener("abort", () => this.#play(false));
    return h("fieldset.transport", { disabled: frames.length < 2 }, this.playButton, this.timeline);
  }

  /** It keeps time by the clock, and so skips the frames that there is no time to render. */
  #play(on) {
    clearInterval(this.#playing);
    const { frames, rate_hz } = this.info;
    const periodMs = 1000 / Math.min(rate_hz / (frames[1] - frames[0]), FASTEST_HZ);
    const started = performance.now() - this.view.index * periodMs;
    const advance = () => {
      const index = Math.floor((performance.now() - started) / periodMs) % frames.length;
      if (index !== this.view.index) this.#change({ index });
    };
    this.#playing = on && frames.length > 1 ? setInterval(advance, periodMs / 2) : null;
    this.playButton.textContent = this.#playing ? "Pause" : "Play";
  }

  #look(...shift) {
    const [down, right] = [this.view.down, this.view.right].map((at, axis) => {
      const reach = (this.info.grid[axis] - 1) / 2;
      return clamp(at + shift[axis], -reach, reach);
    });
    this.#change({ down, right });
  }

  async #focusOn([x, y]) {
    const frame = this.#frame;
    const { focus } = await point("lightfield", { result: this.result, frame, x, y });
    this.#change({ focus: rounded(focus, 2), clicked: { frame, place: [x, y] } });
  }

  #change(changes) {
    const view = Object.assign(this.view, changes);
    view.frame = this.#frame;
    // A click may find something beyond the range that most of the scene has.
    const { input } = this.focus;
    input.min = Math.min(input.min, Math.floor(view.focus));
    input.max = Math.max(input.max, Math.ceil(view.focus));
    this.focus.set(view.focus);
    this.timeline.set(Math.min(view.index, this.info.frames.length - 1));
    this.#estimated.hidden = !this.info.not_filmed.includes(view.frame);
    put(this.#pupil, pupil(this.info.grid, view));
    this.stage.refresh();
  }
}

const PUPIL_HINT = "Each dot is a view. The picture adds up those within the circle.";

function pupil([rows, columns], { down, right, aperture }) {
  const [cx, cy] = [columns / 2 + right, rows / 2 + down];
  const views = Array.from({ length: rows * columns }, (_, index) => {
    const [x, y] = [(index % columns) + 0.5, Math.floor(index / columns) + 0.5];
    const used = Math.hypot(x - cx, y - cy) <= Math.max(aperture / 2, 0.71);
    return svg(used ? "circle.used" : "circle", { cx: x, cy: y, r: 0.14 });
  });
  const frame = { viewBox: `0 0 ${columns} ${rows}`, role: "img", "aria-label": "Viewpoint" };
  return svg("svg", frame, svg("circle.opening", { cx, cy, r: aperture / 2 }), views);
}

function summary(info) {
  return [
    ["Length", `${counted(info.frames.length, "frame")} at ${rounded(info.rate_hz)} Hz`],
    ["Views", `${info.grid.join(" × ")}, of ${info.size.join(" × ")} px`],
    ["Method", info.method + (info.calibrated ? ", calibrated" : "")],
  ];
}

// The light-field viewer. Focus is a disparity in px per view; aperture and viewpoint are in views.

import { download, get } from "../api.js";
import { clamp, h, put, remembered, shortcuts, svg } from "../dom.js";
import { counted, rounded } from "../format.js";
import { Stage } from "../parts/stage.js";
import { viewerLayout } from "../parts/viewer.js";
import { button, facts, field, hint, section, select, slider, toggle } from "../parts/widgets.js";

const DRAG_PX_PER_VIEW = 70;
const FASTEST_HZ = 60;
const MOVES = [
  ["view", "As it is shown"],
  ["focus", "Pull focus, near to far"],
  ["orbit", "Orbit the viewpoint"],
];

export async function lightfield(context) {
  const info = await get("lightfield", { result: context.path });
  return new LightFieldViewer(context, info).element;
}

class LightFieldViewer {
  #pupil = h(".pupil");
  #estimated = h("span.tag", { hidden: true }, "Not filmed: estimated from its neighbours");
  #playing = null;

  constructor(context, info) {
    Object.assign(this, { info, result: context.path, title: context.title });
    const defaults = { index: 0, focus: 0, aperture: Math.max(...info.grid), down: 0, right: 0 };
    this.view = remembered(`lightfield ${context.folder} ${info.created}`, defaults);
    this.stage = new Stage({
      size: info.size,
      memory: this.view,
      path: "lightfield/picture",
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
      simulated: info.simulated,
      stage: this.stage,
      save: button("Download", saveFrame, { title: "This frame as it is shown, as a PNG" }),
      below: this.#transport(context.signal),
      help: "Click to focus there, drag to move the viewpoint, scroll to zoom.",
      sections: [
        section("Lens", this.#sliders()),
        section("Viewpoint", h(".beside", this.#pupil, h(".stacked", hint(PUPIL_HINT), centre))),
        section("Clip", this.#clipControls()),
        section("Result", summary(info)),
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
    const describe = (index) => `${frames[index]}, ${(frames[index] / rate_hz).toFixed(2)} s`;
    const range = { min: 0, max: frames.length - 1, step: 1, value: 0, describe };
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
    const periodMs = 1000 / Math.min(this.info.rate_hz, FASTEST_HZ);
    const started = performance.now() - this.view.index * periodMs;
    const advance = () => {
      const index = Math.floor((performance.now() - started) / periodMs) % this.info.frames.length;
      if (index !== this.view.index) this.#change({ index });
    };
    this.#playing = on ? setInterval(advance, periodMs / 2) : null;
    this.playButton.textContent = on ? "Pause" : "Play";
  }

  #clipControls() {
    const clip = { move: "view", held: false };
    const save = () => {
      const query = { ...this.#sight(), ...clip };
      return download(`${this.title}-${clip.move}.mp4`, "lightfield/clip", { query });
    };
    return [
      field(
        "Camera move",
        select(MOVES, clip.move, (move) => (clip.move = move)),
      ),
      h(
        ".row.apart",
        toggle("Hold this frame", false, (on) => (clip.held = on)),
        button("Export clip", save),
      ),
    ];
  }

  #look(...shift) {
    const [down, right] = [this.view.down, this.view.right].map((at, axis) => {
      const reach = (this.info.grid[axis] - 1) / 2;
      return clamp(at + shift[axis], -reach, reach);
    });
    this.#change({ down, right });
  }

  async #focusOn([x, y]) {
    const { focus } = await get("lightfield/point", {
      result: this.result,
      frame: this.#frame,
      x,
      y,
    });
    this.#change({ focus: rounded(focus, 2) });
  }

  #change(changes) {
    const view = Object.assign(this.view, changes);
    const frame = this.#frame;
    this.focus.set(view.focus);
    this.timeline.set(Math.min(view.index, this.info.frames.length - 1));
    this.#estimated.hidden = !this.info.unseen.some(
      ([first, stop]) => first <= frame && frame < stop,
    );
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
  return facts([
    ["Length", `${counted(info.frames.length, "frame")} at ${rounded(info.rate_hz)} Hz`],
    ["Views", `${info.grid.join(" × ")}, of ${info.size.join(" × ")} px`],
    ["Method", info.method + (info.calibrated ? ", calibrated" : "")],
  ]);
}

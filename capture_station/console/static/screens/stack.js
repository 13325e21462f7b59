// The stack viewer.

import { clamp, h, put, remembered, shortcuts } from "../dom.js";
import { counted, rounded } from "../format.js";
import { exportSection, stackExports } from "../parts/exports.js";
import { settingsGrid } from "../parts/grid.js";
import { describe, download, plot, point } from "../parts/served.js";
import { Stage } from "../parts/stage.js";
import { resultSection, viewerLayout } from "../parts/viewer.js";
import { button, facts, hint, section, segmented, slider, toggle } from "../parts/widgets.js";
import { Wipe } from "../parts/wipe.js";

const LAYERS = { photo: "Photo", sharp: "All sharp", depth: "Depth", confidence: "Confidence" };
const aperture = (fNumber) => `f/${rounded(fNumber, 2)}`;

export async function stack(context) {
  const info = await describe("stack", context.path);
  return new StackViewer(context, info).element;
}

class StackViewer {
  #legend = h(".legend");
  #plot = h(".plot");
  #pointFacts = h("div");
  #extrapolated = h("span.tag.caution", "Extrapolated: wider than any shot");
  #colours = null;
  #probing = new AbortController();

  constructor(context, info) {
    Object.assign(this, { info, result: context.path, title: context.title });
    const view = (this.view = remembered(`stack ${context.folder} ${info.result_id}`, {
      focus: (info.focus_steps - 1) / 2,
      f_number: info.f_numbers.find((f) => !info.extrapolated.includes(f)) ?? null,
      layer: "photo",
      wiping: false,
      wipe: 0.5,
    }));
    this.stage = new Stage({
      size: info.size,
      memory: view,
      kind: "stack",
      query: (region, shrink, draft) => ({ ...this.#sight(region, shrink), draft }),
      onPick: (point) => this.#probe(point, true),
      onDraw: () => this.wipe.place(),
      signal: context.signal,
    });
    this.wipe = new Wipe(this.stage, view);
    this.stage.element.append(this.#extrapolated);
    const title = "What is shown, as a PNG";
    this.element = viewerLayout({
      ...context,
      info,
      stage: this.stage,
      save: download && button("Download", () => this.#download(), { title }),
      help: "Click to focus there, scroll to zoom, drag to pan.",
      sections: [
        section("Lens", this.#sliders()),
        section("Show", this.#layerControls(context.signal)),
        section("Clicked pixel", plot && this.#plot, this.#pointFacts),
        download && exportSection("stack", context, stackExports(info, view)),
        resultSection(info, summary(info)),
      ],
    });
    this.#change({});
    if (view.point) this.#probe(view.point, false);
  }

  #sliders() {
    const { info, view } = this;
    const refocus = (changes) => this.#change({ ...changes, layer: "photo" });
    const [min, max] = info.focus_range;
    const steps = { min, max, step: 0.1, value: view.focus };
    const step = (focus) => `step ${focus.toFixed(1)}`;
    this.focus = slider("Focus", { ...steps, describe: step }, (focus) => refocus({ focus }));
    this.focus.input.disabled = min === max;
    const stops = info.f_numbers;
    if (!stops.length) return [this.focus, hint("The shots' f-number is unknown, so it is fixed.")];
    if (stops.length === 1)
      return [this.focus, hint(`This method gives only the shots' ${aperture(stops[0])}.`)];
    const range = { min: 0, max: stops.length - 1, step: 1, value: 0 };
    const marked = { ...range, describe: (at) => aperture(stops[at]) };
    this.aperture = slider("Aperture", marked, (at) => refocus({ f_number: stops[at] }));
    return [this.focus, this.aperture];
  }

  #layerControls(signal) {
    this.layers = segmented("Show", LAYERS, this.view.layer, (layer) => this.#change({ layer }));
    const compare = (wiping) => this.#change({ wiping });
    const wiping = toggle("Wipe against the nearest real shot", this.view.wiping, compare, "Key W");
    const flip = (layer) => () =>
      this.#change({ layer: this.view.layer === layer ? "photo" : layer });
    const [a, d, c] = ["sharp", "depth", "confidence"].map(flip);
    shortcuts({ a, d, c, w: plot && (() => wiping.input.click()) }, signal);
    return [this.layers, this.#legend, plot && wiping];
  }

  #change(changes) {
    const view = Object.assign(this.view, changes);
    view.focus = clamp(view.focus, ...this.info.focus_range);
    this.focus.set(view.focus);
    view.f_number = nearest(this.info.f_numbers, view.f_number);
    this.aperture?.set(this.info.f_numbers.indexOf(view.f_number));
    const isWider = view.layer === "photo" && this.info.extrapolated.includes(view.f_number);
    this.#extrapolated.hidden = !isWider;
    this.layers.set(view.layer);
    const shot = this.info.shots[this.#nearestShot()];
    const computed = view.layer === "photo" ? `Computed: ${this.#name(view)}` : LAYERS[view.layer];
    this.wipe.label(computed, `Real shot: ${this.#name(shot)}`);
    put(this.#legend, legend(view.layer, this.info));
    this.#drawPlot();
    this.stage.refresh();
  }

  #name({ focus, f_number }) {
    return `step ${rounded(focus)}` + (this.view.f_number ? `, ${aperture(f_number)}` : "");
  }

  /** Nearness counts each axis as a share of its range, with focus as the weightier. */
  #nearestShot() {
    const { focus, f_number } = this.view;
    const distances = this.info.shots.map((shot) =>
      Math.hypot(
        (shot.focus - focus) / this.info.focus_steps,
        Math.log(shot.f_number / (f_number ?? shot.f_number)) / 8,
      ),
    );
    return distances.indexOf(Math.min(...distances));
  }

  #sight(region, shrink) {
    const { focus, f_number, layer, wiping, wipe } = this.view;
    const compared = wiping && { shot: this.#nearestShot(), wipe };
    return { result: this.result, focus, f_number, layer, ...region, shrink, ...compared };
  }

  #download() {
    const { focus, f_number, layer } = this.view;
    const setting = `focus${rounded(focus)}` + (f_number ? `-f${f_number}` : "");
    const name = `${this.title}-${layer === "photo" ? setting : layer}.png`;
    return download(name, "stack/download", { query: this.#sight(this.stage.region(), 1) });
  }

  async #probe([x, y], refocus) {
    this.#probing.abort();
    const { signal } = (this.#probing = new AbortController());
    const where = { result: this.result, x, y };
    const { focus, confidence, metres } = await point("stack", where, signal);
    this.#colours = null;
    // A map stays, so that it can be probed. All sharp would hide that the focus has moved.
    const layer = this.view.layer === "sharp" ? "photo" : this.view.layer;
    this.#change(refocus ? { focus: rounded(focus), layer } : {});
    const distance = metres ? `, ${metres.toFixed(3)} m` : "";
    put(
      this.#pointFacts,
      facts([
        ["Sharp at", `step ${focus.toFixed(1)}${distance}`],
        ["Confidence", `${Math.round(100 * confidence)}% at (${x}, ${y})`],
      ]),
    );
    this.#colours = plot && stretched(await plot(where, signal));
    this.#drawPlot();
  }

  #drawPlot() {
    const { focus_steps: steps, f_numbers: fNumbers, shots } = this.info;
    const onPick = ({ focus, f_number }) =>
      this.#change({ focus: rounded(focus), f_number, layer: "photo" });
    const current = { focus: this.view.focus, f_number: this.view.f_number };
    const colours = this.#colours;
    const caption = this.view.point
      ? "Its colour by the lens model, contrast raised. Dots show it in the real shots."
      : "Click the picture to see one pixel at every setting. Dots are the real shots.";
    const grid = settingsGrid({
      size: [308, 130],
      steps,
      fNumbers,
      shots,
      current,
      colours,
      onPick,
    });
    put(this.#plot, grid, hint(caption));
  }
}

/** The stop that is nearest to an f-number, or null if there are none. */
function nearest(stops, fNumber) {
  const miss = (stop) => Math.abs(Math.log(stop / fNumber));
  return stops.reduce((best, stop) => (miss(stop) < miss(best) ? stop : best), stops[0] ?? null);
}

/** The plot in CSS colours, moved apart so that small changes show. */
function stretched({ grid, shots }) {
  const all = grid.flat();
  const mean = all[0].map((_, c) => all.reduce((sum, pixel) => sum + pixel[c], 0) / all.length);
  const spread = Math.max(...all.flatMap((pixel) => pixel.map((v, c) => Math.abs(v - mean[c]))));
  const gain = Math.max(70 / Math.max(spread, 12), 1);
  const css = (pixel) => {
    const [r, g = r, b = r] = pixel.map((value, c) => mean[c] + gain * (value - mean[c]));
    return `rgb(${r} ${g} ${b})`;
  };
  return { grid: grid.map((row) => row.map(css)), shots: shots.map(css) };
}

function legend(layer, info) {
  const [from, colours, to] =
    {
      depth: ["near", info.depth_colours.map((colour) => `rgb(${colour})`), "far"],
      confidence: ["doubtful", ["#ff2d95", "#888"], "sure"],
    }[layer] ?? [];
  if (!colours) return null;
  const ramp = h(".ramp");
  ramp.style.background = `linear-gradient(to right, ${colours})`;
  return [from, ramp, to];
}

function summary({ shots, size, method, calibrated, tags, next_shot: next }) {
  const at = next?.f_number ? `, ${aperture(next.f_number)}` : "";
  return [
    ["Made of", counted(shots.length, "shot")],
    ["Size", `${size.join(" × ")} px`],
    ["Camera", [tags.Model, tags.LensModel].filter(Boolean).join(", ")],
    ["Taken", tags.DateTimeOriginal?.replace(/^(\d+):(\d+):/, "$1-$2-")],
    ["Artist", tags.Artist],
    ["Copyright", tags.Copyright],
    ["Method", method + (calibrated ? ", calibrated" : "")],
    ["Best next shot", next && `step ${rounded(next.focus)}${at}`],
  ];
}

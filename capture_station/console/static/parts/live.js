// Live view, with its marks, histogram and loupe.

import { request } from "../api.js";
import { ARROWS, clamp, h, remembered, shortcuts, sleep } from "../dom.js";
import { cameraOf, rounded } from "../format.js";
import { state } from "../state.js";
import { drawHistogram, marked, measure } from "./scopes.js";
import { toggle } from "./widgets.js";

const WIDEST_PX = 1024;
const LOUPE_PX = 200;
const PERIOD_MS = 66;
const STALE_MS = 2500;
const LEAST_REGION = 0.05;

export class LiveView {
  /** In px per view. Set, it has video refocused there. */
  disparity = null;
  /** Told each picture's facts, or null once pictures stop coming. */
  onFacts = () => {};
  /** x, y, width and height as shares of the picture, to outline. */
  region = null;
  /** Set, it is told a region that is dragged out. */
  onRegion = null;

  #aids = remembered("live", { clipping: true, peaking: false, loupe: false, at: [0.5, 0.5] });
  #canvas = h("canvas.picture", {
    tabindex: 0,
    role: "img",
    "aria-label": "Live view",
    hidden: true,
  });
  #loupe = h("canvas", { role: "img", "aria-label": "Loupe" });
  #loupeFrame = h("figure.loupe", { hidden: true }, this.#loupe, h("figcaption"));
  #histogram = h("canvas", { width: 320, height: 112, role: "img", "aria-label": "Histogram" });
  #clipped = h("figcaption");
  #scope = h("figure.histogram", { hidden: true }, this.#histogram, this.#clipped);
  #message = h("p.message", "Starting live view…");
  #label = h("span.tag", { hidden: true });
  #bitmap = null;
  #frozen = false;

  constructor(camera, signal) {
    this.camera = camera;
    const overlays = [this.#label, this.#scope, this.#loupeFrame, this.#message];
    this.element = h(".stage.live", this.#canvas, overlays);
    const aids = [
      this.#aid("Clipping", "clipping", "c"),
      this.#aid("Focus peaking", "peaking", "p"),
      this.#aid("Loupe", "loupe", "l"),
    ];
    this.aids = h(".row", aids);
    const [c, p, l] = aids.map((aid) => () => aid.input.click());
    shortcuts({ c, p, l }, signal);
    let pressed;
    this.#canvas.addEventListener("pointerdown", (event) => (pressed = this.#shareAt(event)));
    this.#canvas.addEventListener("click", (event) => {
      const region = between(pressed ?? this.#shareAt(event), this.#shareAt(event));
      if (this.onRegion && Math.min(region[2], region[3]) >= LEAST_REGION)
        return this.onRegion(region);
      this.#pointLoupe(this.#shareAt(event));
      if (!this.#aids.loupe) l();
    });
    this.#canvas.addEventListener("keydown", (event) => {
      const way = ARROWS[event.key];
      if (way) this.#pointLoupe(this.#aids.at.map((share, axis) => share + 0.02 * way[axis]));
    });
    this.#stream(signal);
  }

  /** Shows this picture in place of live view, until `thaw`. */
  async freeze(blob, label) {
    this.#frozen = true;
    this.#show(await createImageBitmap(blob), label);
  }

  thaw() {
    this.#frozen = false;
  }

  #aid(label, name, key) {
    const change = (on) => {
      this.#aids[name] = on;
      this.#draw();
    };
    return toggle(label, this.#aids[name], change, `Key ${key.toUpperCase()}`);
  }

  async #stream(signal) {
    let after = 0;
    let seen = performance.now();
    while (!signal.aborted) {
      const pace = sleep(PERIOD_MS);
      try {
        const serial = document.hidden ? null : await this.#fetch(after, signal);
        if (serial) [after, seen] = [serial, performance.now()];
        else if (performance.now() - seen > STALE_MS) this.#stall(whyNoPicture(this.camera));
      } catch (error) {
        this.#stall(
          error.code === "no_daemon" ? "No live view without the daemon." : error.message,
        );
        await sleep(1000);
      }
      await pace;
    }
  }

  async #fetch(after, signal) {
    const query = { camera: this.camera, after, disparity: this.disparity };
    const response = await request("live", { query, signal });
    if (response.status === 204) return null;
    const facts = JSON.parse(response.headers.get("Facts"));
    const bitmap = await createImageBitmap(await response.blob());
    const refocused = query.disparity !== null && facts.cells;
    if (!this.#frozen) this.#show(bitmap, refocused ? "Live, refocused" : "Live");
    this.onFacts(facts);
    return facts.serial;
  }

  #stall(reason) {
    this.onFacts(null);
    if (this.#frozen) return;
    this.#label.hidden = true;
    this.#message.textContent = reason;
    this.element.classList.toggle("stalled", Boolean(reason));
  }

  #show(bitmap, label) {
    this.#bitmap?.close();
    this.#bitmap = bitmap;
    this.#label.textContent = label;
    this.#message.textContent = "";
    this.#canvas.hidden = this.#scope.hidden = this.#label.hidden = false;
    this.element.classList.remove("stalled");
    this.#draw();
  }

  #draw() {
    const [bitmap, canvas] = [this.#bitmap, this.#canvas];
    if (!bitmap) return;
    canvas.width = Math.min(bitmap.width, WIDEST_PX);
    canvas.height = (bitmap.height * canvas.width) / bitmap.width;
    const context = canvas.getContext("2d", { willReadFrequently: true });
    context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
    const pixels = context.getImageData(0, 0, canvas.width, canvas.height);
    const { histograms, clipped } = measure(pixels);
    drawHistogram(this.#histogram, histograms);
    this.#clipped.textContent = `${rounded(100 * clipped)}% clipped`;
    this.#clipped.classList.toggle("bad", clipped > 0.01);
    context.putImageData(marked(pixels, this.#aids), 0, 0);
    Object.assign(context, { strokeStyle: "#4cc2dd", lineWidth: 2 / this.#shownScale });
    const sides = [canvas.width, canvas.height];
    if (this.region) context.strokeRect(...this.region.map((share, i) => share * sides[i % 2]));
    this.#loupeFrame.hidden = !this.#aids.loupe;
    if (this.#aids.loupe) this.#drawLoupe(context, canvas.width / bitmap.width);
  }

  /** At 100%, or more for a picture so small that it is enlarged already. */
  #drawLoupe(whole, scale) {
    const { width, height } = this.#bitmap;
    const zoom = Math.max(2 * Math.floor(this.#shownScale * scale * devicePixelRatio), 1);
    const side = Math.min(Math.round((LOUPE_PX * devicePixelRatio) / zoom), width, height);
    this.#loupeFrame.lastChild.textContent = `${100 * zoom}%`;
    const [left, top] = [width, height].map((length, axis) =>
      Math.round(clamp(this.#aids.at[axis] * length - side / 2, 0, length - side)),
    );
    this.#loupe.width = this.#loupe.height = side;
    this.#loupe.style.width = `${(side * zoom) / devicePixelRatio}px`;
    this.#loupe.getContext("2d").drawImage(this.#bitmap, -left, -top);
    Object.assign(whole, { strokeStyle: "#fff", lineWidth: 1.5 / this.#shownScale });
    whole.strokeRect(...[left, top, side, side].map((length) => length * scale));
  }

  #pointLoupe(shares) {
    this.#aids.at = shares.map((share) => clamp(share, 0, 1));
    this.#draw();
  }

  get #shownScale() {
    const { width, height, clientWidth, clientHeight } = this.#canvas;
    return Math.min(clientWidth / width, clientHeight / height);
  }

  /** How far across and down the picture a click lies. The picture is centred in its element. */
  #shareAt({ offsetX, offsetY }) {
    const { width, height, clientWidth, clientHeight } = this.#canvas;
    const scale = this.#shownScale;
    return [
      0.5 + (offsetX - clientWidth / 2) / (width * scale),
      0.5 + (offsetY - clientHeight / 2) / (height * scale),
    ];
  }
}

/** The part of the picture between two corners. */
function between(...corners) {
  const [xs, ys] = [0, 1].map((axis) => corners.map((at) => rounded(clamp(at[axis], 0, 1), 2)));
  const sides = [xs, ys].map(([a, b]) => rounded(Math.abs(a - b), 2));
  return [Math.min(...xs), Math.min(...ys), ...sides];
}

/** Empty while a run shows a picture now and then. */
function whyNoPicture(camera) {
  const { daemon, holding, jobs } = state;
  if (!daemon) return "No live view without the daemon.";
  const job = jobs.find((job) => job.id === daemon.job);
  const ours = job && cameraOf(job.kind) === camera;
  if (job) return ours && daemon.state === "running" ? "" : "Live view is back after this run.";
  if (daemon.hold && !holding)
    return "A script holds the bench. Live view is back when it lets go.";
  const roles = camera === "still_camera" ? [camera] : [camera, "modulator", "sequencer"];
  return (
    roles.map((role) => daemon.devices[role]?.problem).find(Boolean) ?? "Waiting for a picture…"
  );
}

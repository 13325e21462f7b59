// A result's picture, to zoom, pan and point at. It asks only for what is on the screen, at about
// the screen's resolution. Places are in the full-size picture's pixels.

import { ARROWS, clamp, h, shortcuts } from "../dom.js";
import { Renderer } from "./renderer.js";
import { button } from "./widgets.js";

const CLICK_SLACK_PX = 4;
const KEY_STEP_PX = 16;
const LEAST_DRAFT_PX = 200;
const MOST_ZOOM = 8;

export class Stage {
  #canvas = h("canvas.picture", { tabindex: 0, role: "img", "aria-label": "Picture" });
  #marker = h(".marker", { hidden: true });
  #message = h("p.message");
  #percent = h("output.zoom");
  #whole = null; // the last picture of everything, which shows while a pan outruns the detail
  #detail = null;

  /**
   * `memory` keeps `zoom`, `centre` and `point`. `query(region, shrink, draft)` is for a picture
   * of that `kind`; without the region, the whole picture comes. `onDrag(dx, dy)` replaces panning.
   */
  constructor({ size, memory, kind, query, onPick, onDrag, onDraw, signal }) {
    Object.assign(this, { size, memory, onPick, onDrag, onDraw });
    const draft = h("span.tag.draft", "Draft");
    this.element = h(".stage.result", this.#canvas, draft, this.#marker, this.#message);
    this.renderer = new Renderer({
      kind,
      query: (coarseness, draft) => {
        const shrink = this.#shrink(coarseness);
        return query(this.region(shrink), shrink, draft);
      },
      show: (bitmap, query) => this.#show(bitmap, query),
      rest: (error) => {
        this.#canvas.ariaBusy = "false";
        this.#message.textContent = error?.message ?? "";
      },
    });
    const fit = () => this.#zoomTo(0);
    const actual = () => this.#zoomTo(1 / devicePixelRatio, memory.point ?? undefined, true);
    const by = (factor) => () => this.#zoomTo(this.#scale * factor);
    this.zoomControls = h(
      ".row",
      this.#percent,
      button("Fit", fit, { title: "Key 0" }),
      button("100%", actual, { title: "Key Z" }),
    );
    shortcuts({ 0: fit, z: actual, "+": by(1.5), "=": by(1.5), "-": by(1 / 1.5) }, signal);
    this.#listen();
    const observer = new ResizeObserver(() => this.#moved());
    observer.observe(this.element);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  refresh(options) {
    if (!this.element.clientWidth) return;
    this.#canvas.ariaBusy = "true";
    this.renderer.want(options);
  }

  /** What is on the screen, widened to start on a whole shrunk pixel. */
  region(shrink = 1) {
    const [x, y] = this.#toPicture([0, 0]).map(
      (at) => Math.floor(Math.max(at, 0) / shrink) * shrink,
    );
    const ends = this.#toPicture(this.#room);
    const [right, bottom] = ends.map((at, axis) => Math.min(Math.ceil(at), this.size[axis]));
    return { x, y, width: right - x, height: bottom - y };
  }

  toScreen(place) {
    return place.map((at, axis) => this.#origin[axis] + at * this.#scale);
  }

  #toPicture(spot) {
    return spot.map((at, axis) => (at - this.#origin[axis]) / this.#scale);
  }

  get #room() {
    return [this.element.clientWidth, this.element.clientHeight];
  }

  get #fit() {
    return Math.min(...this.#room.map((room, axis) => room / this.size[axis]));
  }

  get #scale() {
    return this.memory.zoom || this.#fit;
  }

  /** The place in the middle of the screen. No pan goes past the picture's edge. */
  get #centre() {
    return this.size.map((length, axis) => {
      const half = Math.min(this.#room[axis] / this.#scale, length) / 2;
      return clamp(this.memory.centre?.[axis] ?? 0, half, length - half);
    });
  }

  get #origin() {
    return this.#centre.map((at, axis) => this.#room[axis] / 2 - at * this.#scale);
  }

  #shrink(coarseness) {
    const nearestPower = 2 ** Math.round(Math.log2(1 / (this.#scale * devicePixelRatio)) - 0.2);
    const full = Math.max(nearestPower, 1);
    let shrink = full * coarseness;
    while (shrink > full && this.region().width / shrink < LEAST_DRAFT_PX) shrink /= 2;
    return shrink;
  }

  /** `place` stays where it is on the screen, unless it is to be `centred`. */
  #zoomTo(wanted, place = this.#centre, centred = false) {
    const least = Math.min(this.#fit, 1 / devicePixelRatio);
    const scale = wanted && clamp(wanted, least, Math.max(MOST_ZOOM, this.#fit));
    const pull = centred || !scale ? 0 : this.#scale / scale;
    this.memory.centre = this.#centre.map((at, axis) => place[axis] + (at - place[axis]) * pull);
    this.memory.zoom = scale === this.#fit ? 0 : scale;
    this.#moved();
  }

  #pan(...shift) {
    this.memory.centre = this.#centre.map((at, axis) => at - shift[axis] / this.#scale);
    this.#moved();
  }

  #moved() {
    if (!this.element.clientWidth) return;
    this.#draw();
    this.refresh();
  }

  #show(bitmap, query) {
    const { x = 0, y = 0, width = this.size[0], height = this.size[1], shrink } = query;
    this.#detail = { bitmap, x, y, shrink };
    if (width === this.size[0] && height === this.size[1]) this.#whole = this.#detail;
    this.#draw();
    this.#canvas.dispatchEvent(new CustomEvent("shown", { detail: query, bubbles: true }));
  }

  #draw() {
    const [canvas, ratio] = [this.#canvas, devicePixelRatio];
    [canvas.width, canvas.height] = this.#room.map((room) => Math.round(room * ratio));
    const context = canvas.getContext("2d");
    const [left, top] = this.#origin.map((at) => Math.round(at * ratio));
    context.setTransform(this.#scale * ratio, 0, 0, this.#scale * ratio, left, top);
    context.rect(0, 0, ...this.size);
    context.clip();
    for (const part of new Set([this.#whole, this.#detail].filter(Boolean))) {
      const { bitmap, x, y, shrink } = part;
      context.drawImage(bitmap, x, y, bitmap.width * shrink, bitmap.height * shrink);
    }
    this.#percent.value = `${Math.round(100 * this.#scale * ratio)}%`;
    this.#mark(this.memory.point);
    this.onDraw?.();
  }

  #mark(point) {
    this.#marker.hidden = !point;
    if (point) this.#marker.style.translate = this.toScreen(point).join("px ") + "px";
  }

  #point(place) {
    const point = place.map((at, axis) => clamp(Math.floor(at), 0, this.size[axis] - 1));
    this.#mark((this.memory.point = point));
    return point;
  }

  #pick(place) {
    if (place.some((at, axis) => at < 0 || at > this.size[axis])) return;
    this.onPick(this.#point(place));
  }

  #listen() {
    const canvas = this.#canvas;
    const spot = (event) => [event.offsetX, event.offsetY];
    let press = null;
    canvas.onpointerdown = (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      press = { last: spot(event), dragged: false };
    };
    canvas.onpointermove = (event) => {
      const shift = press && spot(event).map((at, axis) => at - press.last[axis]);
      if (!press || !(press.dragged || Math.hypot(...shift) > CLICK_SLACK_PX)) return;
      press = { last: spot(event), dragged: true };
      if (this.onDrag && !event.shiftKey) this.onDrag(...shift);
      else this.#pan(...shift);
    };
    canvas.onpointerup = (event) =>
      press?.dragged === false && this.#pick(this.#toPicture(spot(event)));
    canvas.onlostpointercapture = () => (press = null);
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.#zoomTo(this.#scale * 2 ** (-event.deltaY / 400), this.#toPicture(spot(event)));
    };
    canvas.onkeydown = (event) => this.#press(event);
  }

  /** Arrows move the marker, and Enter picks there. With Shift they do what a drag does. */
  #press(event) {
    const from = this.memory.point ?? this.#centre;
    const shift = ARROWS[event.key]?.map((way) => way * KEY_STEP_PX);
    if (event.key === "Enter") this.#pick(from);
    else if (!shift) return;
    else if (!event.shiftKey) this.#point(from.map((at, axis) => at + shift[axis] / this.#scale));
    else if (this.onDrag) this.onDrag(...shift);
    else this.#pan(...shift.map((px) => -4 * px));
    event.preventDefault();
  }
}

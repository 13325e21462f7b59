// A plan's keys as a form. The draft holds what was typed, and the daemon judges it.

import { h, remembered } from "../dom.js";
import { aperture } from "../format.js";
import { held } from "./camera-controls.js";
import { button, field, select, toggle } from "./widgets.js";

const FORMATS = [
  ["raw", "RAW"],
  ["jpeg", "JPEG"],
  ["both", "Both"],
];
const WORDS = ["name", "notes", "codes"];

export class PlanForm {
  #inputs = {};

  constructor(about, kind, onChange) {
    Object.assign(this, { kind, onChange });
    const defaults =
      kind === "stack" ? { shots: 16, format: "raw" } : { frames: 100, ...about.video };
    this.draft = remembered(`${kind} plan ${about.bench}`, { ...defaults, reconstruct: false });
    const reconstruct = (on) => this.set({ reconstruct: on });
    this.element = h(
      ".stacked",
      this.#text("Name", "name", "optional", "text"),
      kind === "stack" ? this.#stackFields(about.lens) : this.#videoFields(about.code_sets),
      field("Notes", this.#bind("notes", h("textarea", { rows: 2 }))),
      h("details", h("summary", "Timing and repeats"), this.#timingFields()),
      toggle("Reconstruct when captured", this.draft.reconstruct, reconstruct),
    );
  }

  /** Without the keys that were left empty. */
  get plan() {
    const given = Object.entries(this.draft).filter(([, value]) => value !== "");
    const typed = given.map(([name, value]) => [name, WORDS.includes(name) ? value : parse(value)]);
    return { kind: this.kind, ...Object.fromEntries(typed) };
  }

  set(changes) {
    Object.assign(this.draft, changes);
    for (const [name, value] of Object.entries(changes)) {
      if (this.#inputs[name]) this.#inputs[name].value = value;
    }
    this.onChange();
  }

  #stackFields(lens) {
    const apertures = [["", "Varied"], ...lens.f_numbers.map((f) => [f, aperture(f)])];
    const fromBench = () => {
      const { f_number, exposure_s, iso } = this.#held().exposure;
      const planned = Number(this.draft.f_number) || lens.f_numbers[0];
      const alike = exposure_s * (planned / f_number) ** 2;
      this.set({ exposure_s: Number(alike.toPrecision(3)), iso });
    };
    return [
      h(
        ".fields.three",
        this.#text("Shots", "shots", "or “all”", "text"),
        this.#text("Near count", "near_count", lens.near_count),
        this.#text("Far count", "far_count", lens.far_count),
        this.#choice("Aperture", "f_number", apertures),
        this.#text("Focus steps", "focus_steps", lens.focus_steps),
        this.#choice("Files", "format", FORMATS),
        this.#text("Shutter, s", "exposure_s", "metered", "text"),
        this.#text("ISO", "iso", 100),
        button("As on Bench", fromBench, { title: "The brightness that you set on Bench" }),
      ),
    ];
  }

  #videoFields(codeSets) {
    const fromBench = () => {
      const { exposure_s, gain_db, rate_hz, codes } = this.#held().video;
      this.set({ exposure_s, gain_db, rate_hz, codes });
    };
    return h(
      ".fields.three",
      this.#text("Frames", "frames"),
      this.#text("Rate, Hz", "rate_hz", 25),
      this.#choice(
        "Code set",
        "codes",
        codeSets.map((name) => [name, name]),
      ),
      this.#text("Exposure, s", "exposure_s", "", "text"),
      this.#text("Gain, dB", "gain_db", 0),
      button("As on Bench", fromBench, { title: "The settings that you made on Bench" }),
    );
  }

  #timingFields() {
    return h(
      ".fields.three",
      this.#text("Wait first, s", "wait_s", 0),
      this.#text("Takes", "repeat", 1),
      this.#text("Interval, s", "interval_s", 0),
    );
  }

  #held() {
    if (!held()) throw new Error("Nothing is set by hand now. Set the exposure on Bench first.");
    return held();
  }

  #text(label, name, placeholder = "", type = "number") {
    return field(label, this.#bind(name, h("input", { type, placeholder, step: "any", min: 0 })));
  }

  #choice(label, name, options) {
    return field(
      label,
      this.#bind(
        name,
        select(options, "", () => {}),
      ),
    );
  }

  #bind(name, input) {
    input.value = this.draft[name] ?? "";
    input.addEventListener("input", () => {
      this.draft[name] = input.value;
      this.onChange();
    });
    return (this.#inputs[name] = input);
  }
}

/** Text such as "1/50" and "all" goes to the daemon as it is. */
function parse(value) {
  return typeof value === "string" && value.trim() && isFinite(value) ? Number(value) : value;
}

// A plan's keys as a form. The draft holds what was typed, and the daemon judges it.

import { h, remembered } from "../dom.js";
import { aperture } from "../format.js";
import { held } from "./camera-controls.js";
import { folderButton } from "./folder-button.js";
import { button, field, hint, numberInput, select, toggle } from "./widgets.js";

const FORMATS = [
  ["raw", "RAW"],
  ["jpeg", "JPEG"],
  ["both", "Both"],
];
const WORDS = ["name", "notes", "codes", "patterns"];
const AUTOMATIC = { shots: "auto", near_count: "", far_count: "", exposure_s: "", region: "" };

export class PlanForm {
  #inputs = {};
  #onEdit = () => {};

  constructor(about, kind, onChange) {
    this.kind = kind;
    this.onChange = () => (this.#onEdit(), onChange());
    const [defaults, fields] = {
      stack: [{ shots: "auto", format: "raw" }, () => this.#stackFields(about.lens)],
      lightfield: [{ frames: 100, ...about.video }, () => this.#lightFieldFields(about.code_sets)],
      video: [{ frames: 100 }, () => this.#filmFields(this.#number("Frames", "frames"))],
      patterns: [{}, () => this.#patternFields()],
    }[kind];
    this.draft = remembered(`${kind} plan ${about.bench}`, { ...defaults, reconstruct: false });
    this.exposed = remembered(`exposed ${about.bench}`, { exposure_s: null, f_number: null });
    const reconstruct = (on) => this.set({ reconstruct: on });
    this.element = h(
      ".stacked",
      this.#text("Name", "name", "optional"),
      fields(),
      field("Notes", this.#bind("notes", h("textarea", { rows: 2 }))),
      h("details", h("summary", "Timing and repeats"), this.#timingFields()),
      ["stack", "lightfield"].includes(kind) &&
        toggle("Reconstruct when captured", this.draft.reconstruct, reconstruct),
    );
    this.#onEdit();
  }

  /** Without the keys that were left empty. */
  get plan() {
    const given = Object.entries(this.draft).filter(([, value]) => value !== "");
    const typed = given.map(([name, value]) => [name, WORDS.includes(name) ? value : parse(value)]);
    const plan = { kind: this.kind, ...Object.fromEntries(typed) };
    if (plan.shots !== "auto") delete plan.region;
    return plan;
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
    const planned = () => Number(this.draft.f_number) || lens.f_numbers[0];
    const asBright = ({ exposure_s, f_number }) => {
      const alike = Number((exposure_s * (planned() / f_number) ** 2).toPrecision(3));
      Object.assign(this.exposed, { exposure_s: alike, f_number: planned() });
      this.set({ exposure_s: alike });
    };
    const fromBench = () => {
      asBright(this.#held().exposure);
      this.set({ iso: this.#held().exposure.iso });
    };
    const fixedAperture = this.#choice("Aperture", "f_number", apertures);
    fixedAperture.addEventListener("input", () => {
      if (Number(this.draft.exposure_s) === this.exposed.exposure_s) asBright(this.exposed);
    });
    this.#onEdit = () => {
      for (const end of ["near_count", "far_count"])
        this.#inputs[end].placeholder = this.plan.shots === "auto" ? "found" : lens[end];
    };
    return [
      h(
        ".fields.three",
        this.#text("Shots", "shots", "auto, all or 16"),
        this.#number("Near count", "near_count"),
        this.#number("Far count", "far_count"),
        fixedAperture,
        this.#number("Focus steps", "focus_steps", lens.focus_steps),
        this.#choice("Files", "format", FORMATS),
        this.#text("Shutter, s", "exposure_s", "metered"),
        this.#number("ISO", "iso", 100),
        button("As on Bench", fromBench, { title: "The brightness that you set on Bench" }),
      ),
      h(
        ".row.apart",
        hint("With “auto”, the station finds the scene. Drag in live view to name the subject."),
        button("Automatic", () => this.set(AUTOMATIC), { kind: "whole" }),
      ),
    ];
  }

  #lightFieldFields(codeSets) {
    const sets = codeSets.map((name) => [name, name]);
    const codes = this.#choice("Code set", "codes", sets);
    return this.#filmFields(this.#number("Frames", "frames"), codes);
  }

  #patternFields() {
    return [
      h(
        ".fields.wide-first",
        this.#text("Patterns, in the data folder", "patterns"),
        folderButton("Choose…", "patterns", (patterns) => this.set({ patterns })),
      ),
      this.#filmFields(this.#number("Cycles", "cycles", 1), this.#number("Average", "average", 1)),
    ];
  }

  #filmFields(...own) {
    const fromBench = () => {
      const { exposure_s, gain_db, rate_hz, codes } = this.#held().video;
      this.set({ exposure_s, gain_db, rate_hz, ...(this.#inputs.codes && { codes }) });
    };
    return h(
      ".fields.three",
      own,
      this.#number("Rate, Hz", "rate_hz", 25),
      this.#text("Exposure, s", "exposure_s", "or “auto”"),
      this.#number("Gain, dB", "gain_db", 0),
      button("As on Bench", fromBench, { title: "The settings that you made on Bench" }),
    );
  }

  #timingFields() {
    return h(
      ".fields.three",
      this.#number("Wait first, s", "wait_s", 0),
      this.#number("Takes", "repeat", 1),
      this.#number("Interval, s", "interval_s", 0),
    );
  }

  #held() {
    if (!held()) throw new Error("Nothing is set by hand now. Set the exposure on Bench first.");
    return held();
  }

  #text(label, name, placeholder = "") {
    return field(label, this.#bind(name, h("input", { type: "text", placeholder })));
  }

  #number(label, name, placeholder = "") {
    return field(label, this.#bind(name, numberInput({ placeholder })));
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

// Capture: live view to mark the range, the plan with its shots and cost, and the queue.

import { download, latestOnly, post } from "../api.js";
import { h, put, redraw, remembered, reopen, shortcuts, sleep } from "../dom.js";
import { CAMERA_OF, KINDS, counted, duration, size } from "../format.js";
import { focusSlider, held } from "../parts/camera-controls.js";
import { settingsGrid } from "../parts/grid.js";
import { LiveView } from "../parts/live.js";
import { PlanForm } from "../parts/plan-form.js";
import { queue } from "../parts/queue.js";
import { button, emptyState, hint, notice, section, segmented } from "../parts/widgets.js";
import { command, follow, hasEnded } from "../state.js";

const TYPING_MS = 200;

export function capture({ about, signal }) {
  const kinds = Object.keys(CAMERA_OF).filter((kind) => about.cameras.includes(CAMERA_OF[kind]));
  if (!kinds.length) return emptyState("This bench has no camera", `Add one to ${about.bench}.`);
  const choice = remembered(`capture ${about.bench}`, { kind: "" });
  const kind = kinds.includes(choice.kind) ? choice.kind : kinds[0];
  const labels = Object.fromEntries(kinds.map((kind) => [kind, KINDS[kind]]));
  const kindSwitch = segmented("Kind", labels, kind, (kind) => {
    choice.kind = kind;
    reopen();
  });

  const live = new LiveView(CAMERA_OF[kind], signal);
  const [grid, cost] = [h(".card.shots"), h(".stacked.cost")];
  const estimate = latestOnly(async () => {
    cost.ariaBusy = "true";
    await sleep(TYPING_MS);
    const found = await post("plans/estimate", form.plan).catch((error) => error);
    const failed = found instanceof Error;
    put(cost, failed ? objection(found) : costOf(found));
    grid.classList.toggle("stale", failed);
    if (!failed) put(grid, shotGrid(found, about.lens));
    cost.ariaBusy = null;
  });
  const form = new PlanForm(about, kind, estimate);
  const start = button("Start", () => command("jobs/submit", form.plan), { kind: "primary" });
  const save = () => download(`${form.plan.name ?? kind}.toml`, "plans/file", { body: form.plan });

  let lastSeen;
  follow(({ daemon, jobs }) => {
    const busy = jobs.some((job) => !hasEnded(job) && job.state !== "reconstructing");
    redraw(start, busy, () => (busy ? "Add to queue" : "Start"));
    start.disabled = !daemon;
    const seen = `${daemon?.instance} ${busy}`; // each take teaches the daemon its pace
    if (seen !== lastSeen) estimate();
    lastSeen = seen;
  }, signal);

  return h(
    ".screen.capture",
    h(
      ".column",
      h(".toolbar", kindSwitch, h(".spacer"), live.aids),
      live.element,
      kind === "stack" && [rangeMarks(about.lens, form, signal), grid],
    ),
    h(
      "aside",
      section("Plan", form.element),
      section("It will take", cost, h(".row.actions", start, button("Save plan", save))),
    ),
    h("aside", section("Queue", queue(signal))),
  );
}

function rangeMarks(lens, form, signal) {
  const focus = focusSlider(lens, signal);
  const band = h(".band");
  focus.append(band);
  const marks = ["near", "far"].map((end) => {
    const mark = () => form.set({ [`${end}_count`]: focus.input.valueAsNumber });
    return button(`Mark ${end}`, mark, { title: `Key ${end[0].toUpperCase()}` });
  });
  shortcuts({ n: () => marks[0].click(), f: () => marks[1].click() }, signal);
  follow(() => {
    for (const mark of marks) mark.disabled = held()?.count == null;
    for (const end of ["near", "far"]) {
      const count = form.plan[`${end}_count`] ?? lens[`${end}_count`];
      band.style.setProperty(`--${end}`, Math.min(count / lens.travel_counts, 1));
    }
  }, signal);
  return h(".marks", focus, marks);
}

function shotGrid({ shots, focus_steps: steps }, lens) {
  return (
    shots.length > 0 && settingsGrid({ size: [680, 150], steps, fNumbers: lens.f_numbers, shots })
  );
}

function objection(error) {
  if (error.code === "no_daemon") return hint("Unknown while no daemon runs.");
  return notice(error.message.replace(/^plan:\s*/, ""), "bad");
}

function costOf({ kind, planned, takes, seconds, bytes, free_bytes, learned }) {
  const figure = (value, label) => h("div", h("strong", value), h("span", label));
  const noun = kind === "stack" ? "shots" : "frames";
  return [
    h(
      ".figures",
      figure(planned.toLocaleString(), takes > 1 ? `${noun} × ${counted(takes, "take")}` : noun),
      figure(duration(seconds), "time"),
      figure(size(bytes), `of ${size(free_bytes)} free`),
    ),
    bytes > free_bytes && notice("That will not fit. Free some space, or capture less.", "bad"),
    !learned && hint("A guess, until this bench has made such a take."),
  ];
}

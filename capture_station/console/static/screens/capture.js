// Capture: live view to mark the range, the plan with its shots and cost, and the queue.

import { download, get, post } from "../api.js";
import { h, latestOnly, put, redraw, remembered, reopen, shortcuts, sleep } from "../dom.js";
import { KINDS, cameraOf, counted, duration, size } from "../format.js";
import { focusSlider, held } from "../parts/camera-controls.js";
import { code } from "../parts/code.js";
import { settingsGrid } from "../parts/grid.js";
import { LiveView } from "../parts/live.js";
import { PlanForm } from "../parts/plan-form.js";
import { queue } from "../parts/queue.js";
import { button, emptyState, hint, notice, section, segmented } from "../parts/widgets.js";
import { command, follow, state } from "../state.js";

const TYPING_MS = 200;
const NEED_MODULATOR = { stack: false, lightfield: true, video: false, patterns: true };
const estimates = new Map();

export function capture({ about, signal }) {
  const possible = (kind) =>
    about.cameras.includes(cameraOf(kind)) && (about.modulator || !NEED_MODULATOR[kind]);
  const kinds = Object.keys(NEED_MODULATOR).filter(possible);
  if (!kinds.length) return emptyState("This bench has no camera", "Add one to its bench file.");
  const choice = remembered(`capture ${about.bench}`, { kind: "" });
  const kind = kinds.includes(choice.kind) ? choice.kind : kinds[0];
  const labels = Object.fromEntries(kinds.map((kind) => [kind, KINDS[kind]]));
  const kindSwitch = segmented("Kind", labels, kind, (kind) => {
    choice.kind = kind;
    reopen();
  });

  const live = new LiveView(cameraOf(kind), signal);
  const [grid, cost] = [h(".card.shots"), h(".stacked.cost", hint("Working it out…"))];
  const estimate = latestOnly(async () => {
    if (kind === "stack") live.region = form.plan.region;
    cost.ariaBusy = "true";
    await sleep(TYPING_MS);
    const found = await estimateOf(form.plan).catch((error) => error);
    const failed = found instanceof Error;
    put(cost, failed ? objection(found) : costOf(found));
    grid.classList.toggle("stale", failed);
    if (!failed && kind === "stack") put(grid, await shotGrid(found, about.lens));
    cost.ariaBusy = null;
  });
  const form = new PlanForm(about, kind, estimate);
  if (kind === "stack") live.onRegion = (region) => form.set({ shots: "auto", region });
  const start = button("Start", () => command("jobs/submit", form.plan), { kind: "primary" });
  const save = () => download(`${form.plan.name ?? kind}.toml`, "plans/file", { body: form.plan });

  let lastSeen;
  follow(({ daemon, jobs }) => {
    const busy = jobs.some((job) => !job.ended && job.state !== "reconstructing");
    redraw(start, busy, () => (busy ? "Add to queue" : "Start"));
    start.disabled = !daemon;
    const seen = `${experience()} ${sweptJob()?.id}`;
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
      kind === "lightfield" && code(about, live),
    ),
    h(
      "aside.plan",
      section("Plan", form.element),
      section("It will take", cost, h(".row.actions", start, button("Save plan", save))),
    ),
    h("aside", section("Queue", queue(signal))),
  );
}

/** What an estimate depends on, besides its plan: each take teaches the daemon its pace. */
const experience = () => `${state.daemon?.instance} ${state.jobs.find((job) => job.ended)?.id}`;
const sweptJob = () => state.jobs.find((job) => job.auto && job.take && job.frames);

async function estimateOf(plan) {
  const key = JSON.stringify([experience(), plan]);
  if (!estimates.has(key)) estimates.set(key, await post("plans/estimate", plan));
  return estimates.get(key);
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

/** The plan's shots or, if it leaves them to the station, those that it chose last. */
async function shotGrid({ shots, focus_steps: steps, auto }, lens) {
  const frame = { size: [680, 150], fNumbers: lens.f_numbers };
  if (!auto) return settingsGrid({ ...frame, steps, shots });
  const job = sweptJob();
  const chosen = job && (await get("takes/choice", { take: job.take }).catch(() => null));
  if (!chosen) return hint("The scene's depths and the chosen shots show here after Start.");
  const counts = chosen.focus_counts;
  const depths = chosen.depths.map(([count, share]) => [counts.indexOf(count), share]);
  return [
    settingsGrid({ ...frame, steps: counts.length, shots: chosen.shots, depths }),
    hint(`${job.title}: the scene lay from count ${counts[0]} to ${counts.at(-1)}.`),
  ];
}

function objection(error) {
  if (error.code === "no_daemon") return hint("Unknown while no daemon runs.");
  return notice(error.message.replace(/^plan:\s*/, ""), "bad");
}

function costOf({ kind, planned, takes, seconds, bytes, free_bytes, learned, auto, reconstruction }) {
  const figure = (value, label) => h("div", h("strong", value), h("span", label));
  const noun = kind === "stack" ? "shots" : "frames";
  return [
    h(
      ".figures",
      figure(
        (auto ? "≤ " : "") + planned.toLocaleString(),
        takes > 1 ? `${noun} × ${counted(takes, "take")}` : noun,
      ),
      figure(duration(seconds), "time"),
      figure(size(bytes), `of ${size(free_bytes)} free`),
    ),
    bytes > free_bytes && notice("That will not fit. Free some space, or capture less.", "bad"),
    reconstruction &&
      hint(`Its result: ${duration(reconstruction.seconds)} and ${size(reconstruction.bytes)}.`),
    !learned && hint("A guess, until this bench has made such a take."),
  ];
}

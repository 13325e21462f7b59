// Calibration: what the bench applies now, or the steps of the run that is under way.

import { address, download, get, post } from "../api.js";
import { h, put, redraw, reopen, sleep } from "../dom.js";
import { moment } from "../format.js";
import { LiveView } from "../parts/live.js";
import * as widgets from "../parts/widgets.js";
import { command } from "../state.js";

const { button, field, hint, notice, numberInput, pill, progressBar, section, select } = widgets;

const POLL_MS = 400;
const INSTRUMENTS = {
  lens: ["Lens", "Distances, blur, breathing, vignetting and hot pixels, for stacks."],
  rig: ["Light-field rig", "Where the pupil lies, what each cell passes, and which way up it is."],
};

export async function calibrate({ about, signal }) {
  const run = await get("calibration/run");
  return run ? guided(run, signal) : overview(await get("calibration"), about);
}

function overview({ instruments, problem, summary, advice, report, unfinished }, about) {
  const charts = (paper, label) =>
    button(label, () =>
      download(`charts-${paper}.zip`, "calibration/charts", { query: { paper } }),
    );
  const misfits = Object.values(instruments).filter((each) => each.misfit);
  const heading = misfits.length
    ? "This calibration does not fit the bench"
    : "Every new take uses this calibration";
  const nothing = problem
    ? widgets.emptyState("The calibration cannot be read", `${problem} Or calibrate again.`)
    : widgets.emptyState("This bench is not calibrated", UNCALIBRATED);
  const findings = summary.length
    ? h(
        ".column.report",
        h("h1", heading),
        misfits.map(({ misfit }) => notice(misfit, "bad")),
        advice.map((text) => notice(text, "warn")),
        h("p.notes", summary.join("\n")),
        report && h("img", { src: address("calibration/report", { report }), alt: "Report" }),
      )
    : nothing;
  return h(
    ".screen.with-side",
    findings,
    h(
      "aside",
      section(
        "Calibrate",
        Object.entries(instruments).map((entry) => instrumentCard(entry, about.lens)),
      ),
      unfinished.length > 0 && section("Unfinished", unfinished.map(unfinishedCard)),
      section(
        "Charts",
        hint("Print them at 100%."),
        h(".row", charts("a4", "A4"), charts("letter", "US Letter")),
      ),
    ),
  );
}

const UNCALIBRATED =
  "Takes work without it. With it, depth comes in metres and the flaws of lens and panel are corrected.";

function unfinishedCard({ name: run, problem, instrument, begun, shot, total }) {
  const act = (action) => post(`calibration/${action}`, { run }).then(reopen);
  const discard = () => confirm("Delete this run, and the takes that it made?") && act("discard");
  return h(
    ".card.stacked",
    h("strong", problem ? run : INSTRUMENTS[instrument][0]),
    problem ? notice(problem, "bad") : hint(`${shot} of ${total} steps, begun ${moment(begun)}`),
    h(
      ".row",
      !problem && button("Go on", () => act("resume")),
      button("Discard", discard, { kind: "danger" }),
    ),
  );
}

function instrumentCard([instrument, { calibrated, misfit }], lens) {
  const [name, purpose] = INSTRUMENTS[instrument];
  const request = { instrument };
  const typed = (label, key, placeholder) => {
    const input = numberInput({ placeholder });
    input.oninput = () => (request[key] = input.value.trim() || undefined);
    return field(label, input);
  };
  const formats = [
    ["raw", "RAW"],
    ["jpeg", "JPEG"],
  ];
  const format = select(formats, "raw", (chosen) => (request.file_format = chosen));
  const options =
    instrument === "lens"
      ? [
          typed("Near count", "near_count", lens.near_count),
          typed("Far count", "far_count", lens.far_count),
          field("Files", format),
        ]
      : typed("Exposure, s", "exposure_s", 0.007);
  const start = () => post("calibration/start", request).then(reopen);
  const label = { kind: "primary", "aria-label": `Calibrate the ${name.toLowerCase()}` };
  const fitting = misfit ? pill("Does not fit", "bad") : pill("Calibrated", "good");
  return h(
    ".card.stacked",
    h(".row.apart", h("strong", name), calibrated ? fitting : pill("Not calibrated")),
    hint(purpose),
    h(".fields.three", options),
    h(".row", button("Calibrate", start, label)),
  );
}

function guided(run, signal) {
  const live = new LiveView(run.instrument === "lens" ? "still_camera" : "video_camera", signal);
  const [steps, progress] = [h(".stacked"), h("div")];
  let [redoing, finishing, gone] = [null, false, false];

  function draw() {
    const { stage, done, total } = run.progress ?? {};
    put(progress, stage && progressBar(stage, done, total));
    const busy = Boolean(run.progress);
    const facts = [run.steps, run.problem, run.outcome, run.job, busy, redoing, gone];
    redraw(steps, facts, () => (gone ? elsewhere() : stepList(busy)));
  }

  function stepList(busy) {
    const current = run.steps.find((step) => (redoing ? step.name === redoing : !step.finding));
    const status = [run.problem && notice(run.problem, "bad"), progress];
    const stop = () => command("jobs/cancel", { job: run.job });
    const cancel = run.job && h(".row", button("Cancel", stop, { kind: "danger" }));
    const choose = (name) => ((redoing = name), draw());
    const keep = redoing && button("Keep the earlier one", () => choose(null));
    const controls = () => (busy ? cancel : shootControls(current, run.attended, act, keep));
    const item = (step) =>
      step === current
        ? currentStep(step, run.attended, status, controls())
        : otherStep(step, !busy && choose);
    const leave = () => post("calibration/leave", { run: run.name }).then(reopen);
    const ready = !current && run.outcome;
    return [
      h("ol.steps", run.steps.map(item)),
      !current && status,
      !busy && ready && changes(run.outcome),
      !busy && h(".row", ready && finishButton(run.outcome), button("Leave for now", leave)),
    ];
  }

  function finishButton({ newer }) {
    const replace_newer = newer.length > 0;
    const finish = () => ((finishing = true), act("finish", { replace_newer }));
    return replace_newer
      ? button("Replace the newer calibration", finish, { kind: "danger" })
      : button("Finish and apply", finish, { kind: "primary" });
  }

  async function act(action, body) {
    await post(`calibration/${action}`, { run: run.name, ...body });
    await update();
    redoing = run.progress && redoing;
  }

  async function update() {
    const found = await get("calibration/run", {}, signal);
    if (!found && finishing) return reopen();
    gone = found?.name !== run.name;
    if (!gone && run.progress && !found.progress) redoing = null;
    if (!gone) run = found;
    draw();
  }

  (async () => {
    for (draw(); !signal.aborted; await sleep(POLL_MS)) await update().catch(() => {});
  })();
  const title = `Calibrating the ${INSTRUMENTS[run.instrument][0].toLowerCase()}`;
  return h(
    ".screen.with-side.wide",
    h(".column", h(".toolbar", h("h1", title), h(".spacer"), live.aids), live.element),
    h("aside", section("Steps", steps)),
  );
}

function elsewhere() {
  return [
    notice("This calibration was left or finished in another window.", "warn"),
    h(".row", button("Show the present state", reopen)),
  ];
}

function changes({ differences, newer }) {
  return [
    newer.map((text) => notice(text, "warn")),
    differences.length > 0 && [
      h("strong", "Against the present calibration"),
      h("p.notes", differences.join("\n")),
    ],
  ];
}

function currentStep(step, attended, status, controls) {
  const simulated = !attended && hint("The simulated bench puts up its own charts.");
  const body = h(
    ".stacked",
    h("strong", step.title),
    h("p", step.instruction),
    simulated,
    status,
    controls,
  );
  return h("li.card", { "aria-current": "step" }, body);
}

function otherStep(step, redo) {
  const again = step.finding && redo && button("Redo", () => redo(step.name), { kind: "quiet" });
  const words = h("div", h("strong", step.title), step.finding && hint(step.finding));
  return h(step.finding ? "li.done" : "li", words, again);
}

/** A real distance starts empty, so that the suggestion cannot pass for a measurement. */
function shootControls(step, attended, act, keep) {
  const distance = step.distance_m && numberInput({ value: attended ? "" : step.distance_m });
  const shoot = () => act("shoot", { step: step.name, distance_m: distance?.value.trim() || null });
  return [
    distance && field("Measured distance, m", distance),
    h(".row", button("Shoot", shoot, { kind: "primary" }), keep),
  ];
}

// Calibration: what the bench applies now, or the steps of the run that is under way.

import { address, download, get, post } from "../api.js";
import { h, put, redraw, reopen, sleep } from "../dom.js";
import { CAMERA_OF } from "../format.js";
import { LiveView } from "../parts/live.js";
import * as widgets from "../parts/widgets.js";
import { command, state } from "../state.js";

const { button, field, hint, notice, pill, progressBar, section, select } = widgets;

const POLL_MS = 400;
const INSTRUMENTS = {
  lens: ["Lens", "Distances, blur, breathing, vignetting and hot pixels, for stacks."],
  rig: ["Light-field rig", "Where the pupil lies, what each cell passes, and which way up it is."],
};

export async function calibrate({ signal }) {
  const run = await get("calibration/run");
  return run ? guided(run, signal) : overview(await get("calibration"));
}

function overview({ instruments, summary, advice, report, unfinished }) {
  const resume = (run) =>
    h(
      ".row.apart",
      h("span", run),
      button("Go on", () => post("calibration/resume", { run }).then(reopen)),
    );
  const charts = (paper, label) =>
    button(label, () =>
      download(`charts-${paper}.zip`, "calibration/charts", { query: { paper } }),
    );
  const findings = summary.length
    ? h(
        ".column.report",
        h("h1", "Every new take uses this calibration"),
        advice.map((text) => notice(text, "warn")),
        h("p.notes", summary.join("\n")),
        report && h("img", { src: address("calibration/report", { report }), alt: "Report" }),
      )
    : widgets.emptyState("This bench is not calibrated", UNCALIBRATED);
  return h(
    ".screen.with-side",
    findings,
    h(
      "aside",
      section("Calibrate", Object.entries(instruments).map(instrumentCard)),
      unfinished.length > 0 && section("Unfinished", unfinished.map(resume)),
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

function instrumentCard([instrument, calibrated]) {
  const [name, purpose] = INSTRUMENTS[instrument];
  const request = { instrument };
  const formats = [
    ["raw", "RAW"],
    ["jpeg", "JPEG"],
  ];
  const exposure = h("input", { type: "text", placeholder: "0.007" });
  exposure.oninput = () => (request.exposure_s = exposure.value || undefined);
  const option =
    instrument === "lens"
      ? field(
          "Files, as in your takes",
          select(formats, "raw", (format) => (request.file_format = format)),
        )
      : field("Exposure, s", exposure);
  const start = () => post("calibration/start", request).then(reopen);
  const label = { kind: "primary", "aria-label": `Calibrate the ${name.toLowerCase()}` };
  return h(
    ".card.stacked",
    h(
      ".row.apart",
      h("strong", name),
      calibrated ? pill("Calibrated", "good") : pill("Not calibrated"),
    ),
    hint(purpose),
    h(".fields.wide-first", option, button("Calibrate", start, label)),
  );
}

function guided(run, signal) {
  const live = new LiveView(CAMERA_OF[run.instrument === "lens" ? "stack" : "lightfield"], signal);
  const [steps, progress] = [h(".stacked"), h("div")];
  let redoing = null;

  function draw() {
    const { stage, done, total } = run.progress ?? {};
    put(progress, stage && progressBar(stage, done, total));
    const current = run.steps.find((step) => (redoing ? step.name === redoing : !step.finding));
    const busy = Boolean(run.progress);
    redraw(steps, [run.steps, run.problem, busy, stage === "Capturing", redoing], () => {
      const status = [run.problem && notice(run.problem, "bad"), progress];
      const abort = stage === "Capturing" && button("Abort", abortCapture, { kind: "danger" });
      const redo = !busy && ((step) => ((redoing = step.name), draw()));
      const item = (step) =>
        step === current
          ? currentStep(
              step,
              run.attended,
              status,
              busy ? abort : shootControls(step, run.attended, act),
            )
          : otherStep(step, redo);
      const finish = button("Finish and apply", () => act("finish"), { kind: "primary" });
      const leave = button("Leave for now", () => post("calibration/leave").then(reopen));
      return [
        h("ol.steps", run.steps.map(item)),
        !current && status,
        !busy && h(".row", !current && finish, leave),
      ];
    });
  }

  async function act(action, body) {
    await post(`calibration/${action}`, body);
    redoing = null;
    await update();
  }

  async function update() {
    const found = await get("calibration/run", {}, signal);
    if (!found) return reopen();
    run = found;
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

const abortCapture = () => command("jobs/cancel", { job: state.daemon?.job ?? "" });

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
  const again = step.finding && redo && button("Redo", () => redo(step), { kind: "quiet" });
  const words = h("div", h("strong", step.title), step.finding && hint(step.finding));
  return h(step.finding ? "li.done" : "li", words, again);
}

/** A real distance starts empty, so that the suggestion cannot pass for a measurement. */
function shootControls(step, attended, act) {
  const value = attended ? "" : step.distance_m;
  const distance = step.distance_m && h("input", { type: "number", step: 0.001, value });
  const shoot = () =>
    act("shoot", { step: step.name, distance_m: distance ? Number(distance.value) : null });
  const go = button("Shoot", shoot, { kind: "primary" });
  return distance
    ? h(".fields.wide-first", field("Measured distance, m", distance), go)
    : h(".row", go);
}

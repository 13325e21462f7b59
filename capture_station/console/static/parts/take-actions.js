// What is wrong with a take, what is being done to it, and what can be done next.

import { post } from "../api.js";
import { h, put, redraw } from "../dom.js";
import { lastPart } from "../format.js";
import { command, state } from "../state.js";
import { button, hint, notice, progressBar } from "./widgets.js";

const RECONSTRUCTED = ["stack", "lightfield", "manual", "folder"];

export const jobOn = (entry) => state.jobs.find((job) => job.take === entry.path && !job.ended);

export function drawActions(element, entry) {
  const job = jobOn(entry);
  const failed = state.jobs.find((job) => job.take === entry.path)?.problem;
  const work = state.reconstructions.find((work) => work.take === entry.path);
  const working = ["queued", "running"].includes(work?.state);
  const progress = (element.progress ??= h("div"));
  const stage = work?.state === "queued" ? "Waiting its turn" : work?.stage;
  put(
    progress,
    job?.state === "reconstructing" && progressBar("Reconstructing", 0, 0),
    job && job.state !== "reconstructing" && progressBar("Capturing", job.frames, job.planned),
    working && progressBar(stage, work.done, work.total),
  );
  const cancel = () => command("takes/cancel-reconstruction", { take: entry.path });
  const stopped = !job && entry.state === "partial";
  redraw(element, [entry, Boolean(job), failed, work?.state], () => [
    [entry.problem, entry.damage].map((text) => text && notice(text, "bad")),
    stopped && notice(failed ?? entry.stopped_by ?? "It was interrupted.", "warn"),
    work?.state === "failed" && notice(work.problem, "bad"),
    progress,
    working ? h(".row", button("Cancel", cancel, { kind: "danger" })) : !job && choices(entry),
    entry.results.length > 1 && entry.results.slice(1).map(otherResult),
  ]);
}

const linkTo = (result) => `#${result.kind}/${encodeURIComponent(result.path)}`;

function standing({ outdated, whole, frames, possible }) {
  if (outdated) return "Outdated: the take has changed since.";
  return !whole && `${frames} of ${possible} frames`;
}

function choices({ path: take, state, kind, frames, files, damage, results }) {
  const [latest] = results;
  const resumable = state === "partial" && kind !== "manual" && !damage;
  const usable = RECONSTRUCTED.includes(kind) && state !== "result" && (frames || files) && !damage;
  const current = latest && !latest.outdated;
  const done = current && latest.whole;
  const reconstruct = () => command("takes/reconstruct", { take });
  const emphasis = { kind: resumable ? "" : "primary" };
  const open = `a.button.${done ? "primary" : ""}`;
  async function addShot() {
    const longer = await post("jobs/add-shot", { result: latest.path });
    location.hash = `takes/${encodeURIComponent(longer)}`;
  }
  return [
    latest && standing(latest) && notice(standing(latest), "warn"),
    h(
      ".row",
      latest && h(open, { href: linkTo(latest), title: lastPart(latest.path) }, "Open result"),
      resumable && button("Resume", () => command("jobs/resume", { take }), { kind: "primary" }),
      !done && !!usable && button(current ? "Continue" : "Reconstruct", reconstruct, emphasis),
      current && kind === "stack" && state === "complete" && button("One more shot", addShot),
    ),
  ];
}

function otherResult(result) {
  const link = h("a", { href: linkTo(result) }, lastPart(result.path));
  return hint(link, `, by ${result.method}. `, standing(result));
}

// The daemon's jobs: the one that runs, those that wait, and those that ended lately.

import { address } from "../api.js";
import { h, put, redraw } from "../dom.js";
import { KINDS, counted } from "../format.js";
import { command, follow } from "../state.js";
import { button, hint, notice, pill, progressBar } from "./widgets.js";

const TONES = { finished: "good", failed: "bad", aborted: "warn", running: "busy", paused: "warn" };
const THUMBNAILS = 12;

export function queue(signal) {
  const list = h(".stacked");
  const cards = new Map();
  follow(({ daemon, jobs }) => {
    for (const job of jobs) {
      if (!cards.has(job.id)) cards.set(job.id, jobCard());
      cards.get(job.id).show(job, daemon.job === job.id ? daemon : {});
    }
    const empty = daemon
      ? "Nothing has been started yet."
      : "Unknown while no daemon runs. What was queued is safe.";
    redraw(list, [empty, jobs.map((job) => job.id)], () =>
      jobs.length ? jobs.map((job) => cards.get(job.id)) : hint(empty),
    );
  }, signal);
  return list;
}

/** Its parts are redrawn apart, so that progress never takes a button from under the pointer. */
function jobCard() {
  const [head, progress, strip, actions] = [".row.apart", "div", ".strip", ".stacked"].map((s) =>
    h(s),
  );
  const card = h("article.card.job", head, progress, strip, actions);
  card.show = (job, { state = job.state, waiting_until }) => {
    const flawed = state === "finished" && job.unusable > 0;
    redraw(head, [state, flawed], () => [
      h("strong", { title: job.title }, job.title),
      flawed ? pill("Has gaps", "warn") : pill(state, TONES[state]),
    ]);
    put(progress, progressOf(job, waiting_until));
    showThumbnails(strip, job);
    redraw(actions, [state, job.take, job.result], () => actionsOf(job, state));
  };
  return card;
}

function progressOf(job, waitingUntil) {
  const kind = KINDS[job.kind] + (job.repeat > 1 ? `, take ${job.begun} of ${job.repeat}` : "");
  if (waitingUntil)
    return hint(`${kind}. Goes on at ${new Date(waitingUntil * 1000).toLocaleTimeString()}`);
  if (job.state === "running" && job.auto && !job.frames) return progressBar("Finding the scene");
  if (job.state === "running") return progressBar(kind, job.frames, job.planned);
  if (job.state === "reconstructing") return progressBar("Reconstructing", 0, 0);
  const noun = job.kind === "stack" ? "shot" : "frame";
  if (!job.planned || (job.ended && !job.frames)) return hint(kind);
  const unusable = job.unusable ? `; ${job.unusable} cannot be used` : "";
  return hint(`${kind}: ${job.frames} of ${counted(job.planned, noun)}${unusable}`);
}

/** The latest shots of a stack, or frames from all along a film. */
function showThumbnails(strip, { id, state, take, kind, frames, planned }) {
  if (strip.take !== take || state !== "running") put(Object.assign(strip, { take, next: 0 }));
  if (state !== "running" || !take) return;
  const stride = kind === "stack" ? 1 : Math.ceil(planned / THUMBNAILS) || 1;
  strip.next = Math.max(strip.next, frames - THUMBNAILS * stride);
  for (; strip.next < frames; strip.next += stride) {
    const src = address("takes/thumbnail", { path: take, index: strip.next, job: id });
    strip.append(
      h("img", { src, alt: `Picture ${strip.next}`, onerror: (e) => e.target.remove() }),
    );
    if (strip.children.length > THUMBNAILS) strip.firstChild.remove();
  }
}

function actionsOf(job, state) {
  if (job.ended) {
    const link = (label, hash, path) =>
      path && h("a", { href: `#${hash}/${encodeURIComponent(path)}` }, label);
    return [
      job.state === "failed" && notice(job.problem, "bad"),
      h(
        ".row.links",
        link("Show take", "takes", job.take),
        link("Open result", job.kind, job.result),
      ),
    ];
  }
  const paused = ["paused", "pausing"].includes(state);
  const steer = () => command(paused ? "run/resume" : "run/pause");
  const running = job.state === "running";
  const cancel = () => command("jobs/cancel", { job: job.id });
  return h(
    ".row",
    running && button(paused ? "Go on" : "Pause", steer),
    button(running ? "Abort" : "Cancel", cancel, { kind: "danger" }),
  );
}

// Takes: what is in the data folder, and what can be done with each.

import { address, download, get, latestOnly } from "../api.js";
import { h, put, redraw, remembered } from "../dom.js";
import { KINDS, aperture, counted, lastPart, moment, shutter, size } from "../format.js";
import * as widgets from "../parts/widgets.js";
import { command, follow, hasEnded, state } from "../state.js";

const { button, emptyState, facts, hint, notice, pill, progressBar, section } = widgets;

const MOST_SHOTS_SHOWN = 48;
const UNLISTED_KEYS = ["kind", "name", "notes", "reconstruct", "wait_s", "repeat", "interval_s"];

export async function takes({ about, path, signal }) {
  const choice = remembered(`takes ${about.data}`, { path: "" });
  if (path) choice.path = path;
  let entries = await get("takes");
  const search = h("input", { type: "text", placeholder: "Search names and notes", oninput: draw });
  const [count, cards, side, actions] = ["h1", ".cards", "aside", ".stacked"].map((s) => h(s));
  const browser = h(
    ".screen.with-side",
    h(".column", h(".toolbar", count, h(".spacer"), search), cards),
    side,
  );
  const element = h(".screen");
  search.ariaLabel = search.placeholder;

  const chosen = () => entries.find((entry) => entry.path === choice.path) ?? entries[0];

  function choose(entry) {
    choice.path = entry.path;
    history.replaceState(null, "", `#takes/${encodeURIComponent(entry.path)}`);
    draw();
  }

  function draw() {
    redraw(element, !entries.length, () => (entries.length ? browser : nothingYet(about)));
    if (!entries.length) return;
    const found = entries.filter((entry) => matches(entry, search.value));
    count.textContent = counted(found.length, "take");
    redraw(cards, [found, found.map((entry) => !jobOn(entry))], () =>
      found.map((entry) => card(entry, () => choose(entry))),
    );
    found.forEach((entry, index) => (cards.children[index].ariaPressed = entry === chosen()));
    redraw(side, chosen(), () => details(chosen(), actions));
    drawActions(actions, chosen());
  }

  const reload = latestOnly(async () => {
    entries = await get("takes");
    draw();
  });
  let lastSeen;
  follow(({ jobs, reconstructions }) => {
    const seen = JSON.stringify(
      [...jobs, ...reconstructions].map((each) => [each.state, each.take]),
    );
    if (lastSeen && seen !== lastSeen && !state.unreachable) reload();
    lastSeen = seen;
    draw();
  }, signal);
  addEventListener("focus", reload, { signal });
  return element;
}

const jobOn = (entry) => state.jobs.find((job) => job.take === entry.path && !hasEnded(job));
const titleOf = (entry) => entry.name || lastPart(entry.path);

function matches({ path, name, notes }, words) {
  return [path, name, notes].join(" ").toLowerCase().includes(words.trim().toLowerCase());
}

function nothingYet(about) {
  const link = h("a.button.primary", { href: "#capture" }, "Capture one");
  return emptyState("No takes yet", `They will be saved in ${about.data}.`, link);
}

function thumbnail(path, index) {
  const src = address("takes/thumbnail", { path, index });
  const onerror = ({ target }) => target.replaceWith("No picture");
  return h(".thumbnail", h("img", { src, alt: "", loading: "lazy", onerror }));
}

function badges(entry) {
  const partial = `Partial: ${entry.frames} of ${entry.planned}`;
  return h(
    ".row",
    entry.state === "partial" && (jobOn(entry) ? pill("Capturing", "busy") : pill(partial, "warn")),
    entry.state === "unreadable" && pill("Unreadable", "bad"),
    entry.results.length > 0 && pill("Reconstructed", "good"),
    entry.simulated && h("span.stamp", "Simulated"),
  );
}

function card(entry, onclick) {
  const line = entry.kind ? `${KINDS[entry.kind]} · ${moment(entry.created)}` : entry.path;
  const pictured = entry.frames > 0 || entry.state === "result";
  return h(
    "button.card.take",
    { onclick },
    pictured ? thumbnail(entry.path) : h(".thumbnail", "No picture"),
    h("strong", titleOf(entry)),
    h("span.faint", line),
    badges(entry),
  );
}

function details(entry, actions) {
  return [
    h(
      "section",
      h("h1.wrapped", titleOf(entry)),
      entry.notes && h("p.notes", entry.notes),
      actions,
    ),
    entry.plan &&
      section(
        "Take",
        takeFacts(entry),
        entry.remarks.map((text) => notice(text, "warn")),
      ),
    entry.plan?.kind && section("Plan", planFacts(entry.plan), h(".row", savePlan(entry))),
    entry.kind === "stack" && entry.frames > 0 && section("Shots", shotList(entry.path)),
  ];
}

function takeFacts(take) {
  const lost = take.gaps?.reduce((sum, gap) => sum + gap.stop - gap.first, 0);
  return facts([
    ["Folder", take.path],
    ["Saved", `${take.frames}${take.planned ? ` of ${take.planned}` : ""}, ${size(take.bytes)}`],
    ["Lost", lost > 0 && counted(lost, "frame")],
    ["Code unproven", take.unlabelled > 0 && counted(take.unlabelled, "frame")],
    ["Calibrated", take.calibrated ? "yes" : "no"],
  ]);
}

function planFacts(plan) {
  const listed = Object.entries(plan).filter(([name]) => !UNLISTED_KEYS.includes(name));
  const text = (value) => (value?.[0]?.focus >= 0 ? `${value.length} listed` : value);
  return facts(
    listed.map(([name, value]) => [name, JSON.stringify(text(value)).replaceAll('"', "")]),
  );
}

function savePlan(take) {
  return button("Save plan", () =>
    download(`${titleOf(take)}.toml`, "plans/file", { body: take.plan }),
  );
}

function shotList(take) {
  const list = h(".shot-list");
  get("takes/shots", { take }).then((shots) => {
    const figures = shots
      .slice(0, MOST_SHOTS_SHOWN)
      .map(({ focus, f_number, exposure_s, iso }, index) => {
        const caption = h(
          "figcaption",
          `${focus} · ${aperture(f_number)}`,
          h("br"),
          shutter(exposure_s),
        );
        return h(
          "figure",
          { title: `Focus step ${focus}, ISO ${iso}` },
          thumbnail(take, index),
          caption,
        );
      });
    put(
      list,
      figures,
      shots.length > figures.length && hint(`and ${shots.length - figures.length} more`),
    );
  });
  return list;
}

function drawActions(element, entry) {
  const job = jobOn(entry);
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
  redraw(element, [entry, Boolean(job), work?.state], () => [
    entry.problem && notice(entry.problem, "bad"),
    !job && entry.state === "partial" && notice(entry.stopped_by ?? "It was interrupted.", "warn"),
    work?.state === "failed" && notice(work.problem, "bad"),
    progress,
    working ? h(".row", button("Cancel", cancel, { kind: "danger" })) : !job && choices(entry),
  ]);
}

function choices({ path: take, state, kind, frames, results }) {
  const resumable = state === "partial" && kind !== "manual";
  const open = (result, index) => {
    const href = `#${result.kind}/${encodeURIComponent(result.path)}`;
    const label = index
      ? `Open ${lastPart(result.path).replace(/.*-result/, "result")}`
      : "Open result";
    return h(
      `a.button.${index ? "" : "primary"}`,
      { href, title: `${result.path}, ${result.method}` },
      label,
    );
  };
  const reconstruct = () => command("takes/reconstruct", { take });
  const emphasis = { kind: results.length || resumable ? "" : "primary" };
  return h(
    ".row",
    results.map(open),
    resumable && button("Resume", () => command("jobs/resume", { take }), { kind: "primary" }),
    frames > 0 &&
      kind !== "manual" &&
      button(`Reconstruct${results.length ? " again" : ""}`, reconstruct, emphasis),
  );
}

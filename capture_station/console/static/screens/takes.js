// Takes: what is in the data folder, and what can be done with each.

import { address, download, get } from "../api.js";
import { h, latestOnly, put, redraw, remembered } from "../dom.js";
import { KINDS, aperture, counted, lastPart, moment, shutter, size } from "../format.js";
import { folderButton } from "../parts/folder-button.js";
import { drawActions, jobOn } from "../parts/take-actions.js";
import * as widgets from "../parts/widgets.js";
import { follow, state } from "../state.js";

const { button, emptyState, facts, hint, notice, pill, section } = widgets;

const RELOAD_MS = 4000;
const MOST_SHOTS_SHOWN = 48;
const UNLISTED_KEYS = ["kind", "name", "notes", "reconstruct", "wait_s", "repeat", "interval_s"];

export async function takes({ about, path, signal }) {
  const choice = remembered(`takes ${about.data}`, { path: "" });
  let entries = await get("takes");
  const listed = () => entries.find((entry) => entry.path === choice.path);
  // What was chosen on an earlier visit may give way. What is chosen now never gives way to another.
  choice.path = path || (listed() ?? entries[0])?.path || "";
  const importButton = () =>
    folderButton("Import photos…", "photos", (path) => choose({ path }) ?? reload());
  const search = h("input", { type: "text", placeholder: "Search names and notes", oninput: draw });
  const [count, cards, side, actions] = ["h1", ".cards", "aside", ".stacked"].map((s) => h(s));
  const browser = h(
    ".screen.with-side",
    h(".column", h(".toolbar", count, h(".spacer"), search, importButton()), cards),
    side,
  );
  const element = h(".screen");
  search.ariaLabel = search.placeholder;

  function choose(entry) {
    choice.path = entry.path;
    history.replaceState(null, "", `#takes/${encodeURIComponent(entry.path)}`);
    draw();
  }

  function draw() {
    redraw(element, !entries.length, () => (entries.length ? browser : nothingYet(importButton())));
    if (!entries.length) return;
    const found = entries.filter((entry) => matches(entry, search.value));
    count.textContent = counted(found.length, "take");
    redraw(cards, [found, found.map((entry) => !jobOn(entry))], () =>
      found.map((entry) => card(entry, () => choose(entry))),
    );
    found.forEach((entry, index) => (cards.children[index].ariaPressed = entry === listed()));
    const entry = listed();
    redraw(side, entry ?? choice.path, () => (entry ? details(entry, actions) : gone(choice.path)));
    if (entry) drawActions(actions, entry);
  }

  const reload = latestOnly(async () => {
    entries = await get("takes");
    choice.path ||= entries[0]?.path ?? "";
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
  const timer = setInterval(() => document.hidden || state.unreachable || reload(), RELOAD_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  return element;
}

const titleOf = (entry) => entry.name || lastPart(entry.path);

function matches({ path, name, notes }, words) {
  return [path, name, notes].join(" ").toLowerCase().includes(words.trim().toLowerCase());
}

function gone(path) {
  return section("Take", notice(`${lastPart(path)} is gone from the data folder.`, "warn"));
}

function nothingYet(importButton) {
  const link = h("a.button.primary", { href: "#capture" }, "Capture one");
  return emptyState("No takes yet", "They will be saved in the data folder.", link, importButton);
}

/** The address changes with the content, so that the browser may keep what it has loaded. */
function thumbnail({ path, digest, created, damage }, index) {
  const src = address("takes/thumbnail", { path, index, of: [digest, created, Boolean(damage)] });
  const onerror = ({ target }) => target.replaceWith("No picture");
  return h(".thumbnail", h("img", { src, alt: "", loading: "lazy", onerror }));
}

function badges(entry) {
  const partial = `Partial: ${entry.frames} of ${entry.planned}`;
  return h(
    ".row",
    entry.state === "partial" && (jobOn(entry) ? pill("Capturing", "busy") : pill(partial, "warn")),
    entry.state === "unreadable" && pill("Unreadable", "bad"),
    entry.damage && pill("Damaged", "bad"),
    entry.unusable > 0 && pill(`${entry.unusable} unusable`, "warn"),
    entry.results.length > 0 && resultBadge(entry.results),
    entry.simulated && h("span.stamp", "Simulated"),
  );
}

function resultBadge(results) {
  const current = results.filter((result) => !result.outdated);
  if (!current.length) return pill("Result outdated", "warn");
  if (current.some((result) => result.whole)) return pill("Reconstructed", "good");
  return pill(`${current[0].frames} of ${current[0].possible} frames`, "warn");
}

function card(entry, onclick) {
  const line = entry.kind ? `${KINDS[entry.kind]} · ${moment(entry.created)}` : entry.path;
  const pictured = entry.plan ? entry.frames > 0 && entry : entry.results[0];
  return h(
    "button.card.take",
    { onclick },
    pictured ? thumbnail(pictured) : h(".thumbnail", "No picture"),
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
    entry.files > 0 &&
      section("Folder", facts([["Files", `${entry.files}, ${size(entry.bytes)}`]])),
    entry.plan && entry.kind !== "manual" && section("Plan", planFacts(entry.plan), h(".row", savePlan(entry))),
    entry.kind === "stack" && entry.frames > 0 && section("Shots", shotList(entry)),
  ];
}

function takeFacts(take) {
  const lost = take.gaps?.reduce((sum, gap) => sum + gap.stop - gap.first, 0);
  return facts([
    ["Folder", take.path],
    [take.damage ? "Recorded" : "Saved", `${take.frames}${take.planned ? ` of ${take.planned}` : ""}, ${size(take.bytes)}`],
    ["Lost", lost > 0 && counted(lost, "frame")],
    ["Code unproven", take.unlabelled > 0 && counted(take.unlabelled, "frame")],
    ["Calibrated", take.calibrated ? "yes" : "no"],
  ]);
}

function planFacts(plan) {
  const listed = Object.entries(plan).filter(
    ([name, value]) => !UNLISTED_KEYS.includes(name) && JSON.stringify(value) !== "{}",
  );
  const text = (value) => (value?.[0]?.focus >= 0 ? `${value.length} listed` : value);
  if (plan.patterns) listed.find(([name]) => name === "patterns")[1] = lastPart(plan.patterns);
  return facts(
    listed.map(([name, value]) => [name, JSON.stringify(text(value)).replaceAll('"', "")]),
  );
}

function savePlan(take) {
  return button("Save plan", () =>
    download(`${titleOf(take)}.toml`, "plans/of-take", { query: { take: take.path } }),
  );
}

function shotList(take) {
  const list = h(".shot-list");
  get("takes/shots", { take: take.path }).then((shots) => {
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

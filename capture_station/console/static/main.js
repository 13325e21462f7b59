// The frame around the screens, and which of them the address's hash shows.

import { get } from "./api.js";
import { h, put, redraw, remembered, shortcuts } from "./dom.js";
import { lastPart } from "./format.js";
import { button, emptyState, pill, toast } from "./parts/widgets.js";
import { bench } from "./screens/bench.js";
import { calibrate } from "./screens/calibrate.js";
import { capture } from "./screens/capture.js";
import { lightfield } from "./screens/lightfield.js";
import { stack } from "./screens/stack.js";
import { takes } from "./screens/takes.js";
import { command, follow, poll, refresh } from "./state.js";

const TABS = { bench, capture, takes, calibrate };
const VIEWERS = { stack, lightfield };
const [header, main, banner] = ["header", "main", "#banner"].map((s) => document.querySelector(s));
const look = remembered("look", { theme: "dark" });
const about = await get("about");
let leaving = new AbortController();

addEventListener("unhandledrejection", (event) => {
  const { name, message, code } = event.reason;
  if (name !== "AbortError") toast(message);
  if (typeof code === "string") event.preventDefault(); // a refusal is no fault of the page
});

/** A screen is `async (context) => element`. The context's signal ends when the screen does. */
async function show(screen, context) {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  put(document.querySelector("#toasts"));
  put(main, h(".empty.late", "Opening…"));
  try {
    const element = await screen({ about, signal, ...context });
    if (!signal.aborted) put(main, element);
  } catch (error) {
    const back = !about.viewing && h("a.button", { href: "#takes" }, "Back to takes");
    if (!signal.aborted) put(main, emptyState("This cannot be shown", error.message, back));
  }
}

function route() {
  const [name, rest = ""] = location.hash.slice(1).split("/");
  const tab = Object.hasOwn(VIEWERS, name) ? "takes" : Object.hasOwn(TABS, name) ? name : "bench";
  for (const link of header.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
  }
  const path = decodeURIComponent(rest);
  const screen = tab === "takes" ? (VIEWERS[name] ?? takes) : TABS[tab];
  show(screen, { path, title: lastPart(path), folder: `${about.data}/${path}` });
}

function place(path) {
  return h("span.place", { title: path }, path.split(/[\\/]/).slice(-2).join("/"));
}

function themeSwitch() {
  const apply = () => (document.documentElement.dataset.theme = look.theme);
  apply();
  function onclick() {
    look.theme = look.theme === "dark" ? "light" : "dark";
    apply();
  }
  return h("button.quiet", { onclick, title: "Dark or light", "aria-label": "Dark or light" }, "◐");
}

function activity({ daemon, holding, jobs }) {
  if (!daemon) return pill("No daemon", "bad");
  const job = jobs.find((job) => job.id === daemon.job);
  const faulty = Object.values(daemon.devices).some((d) => d.problem || d.state === "hung");
  if (faulty && !job) return pill("Device fault", "bad");
  if (daemon.state === "running" && job)
    return pill(`Capturing ${job.frames}/${job.planned}`, "busy");
  if (daemon.state === "held") return pill(holding ? "In your hands" : "Held by a script", "busy");
  return daemon.state === "idle" ? pill("Idle", "good") : pill(daemon.state, "warn");
}

const isHung = (daemon) => Object.values(daemon?.devices ?? {}).some((d) => d.state === "hung");

function trouble({ daemon, unreachable }) {
  if (unreachable) return h("span", unreachable);
  const restart = button("Restart the daemon", () => command("daemon/restart"));
  if (daemon?.bench_changed) return [h("span", "The bench file has changed."), restart];
  if (isHung(daemon))
    return [h("span", "A device does not answer. Switch it off and on first."), restart];
  if (daemon) return null;
  return [
    h(
      "span",
      "The daemon is not running. Takes and the queue are safe, and go on when it is back.",
    ),
    button("Start the daemon", () => command("daemon/start")),
  ];
}

async function startConsole() {
  const names = Object.keys(TABS);
  const link = (name, index) =>
    h("a", { href: `#${name}`, title: `Key ${index + 1}` }, name[0].toUpperCase() + name.slice(1));
  const status = h("span.activity");
  header.classList.toggle("simulated", about.simulated);
  header.append(
    h("nav", names.map(link)),
    place(about.bench),
    about.simulated ? h("span.stamp", "Simulated bench") : "",
    status,
    themeSwitch(),
  );
  document.title = about.simulated ? "station (simulated)" : "station";
  shortcuts(Object.fromEntries(names.map((name, i) => [i + 1, () => (location.hash = name)])));
  await refresh();
  follow((state) => {
    put(status, activity(state));
    const { daemon, unreachable, edition } = state;
    const facts = [!daemon, unreachable, daemon?.bench_changed, isHung(daemon)];
    redraw(banner, facts, () => trouble(state));
    if (edition > about.edition) location.reload();
  });
  addEventListener("hashchange", route);
  route();
  poll();
}

function startViewer({ kind, title, path }) {
  header.append(place(path), themeSwitch());
  document.title = `${title} – station`;
  show(VIEWERS[kind], { path: ".", title, folder: path });
}

if (about.viewing) startViewer(about.viewing);
else startConsole();

// The exports that the viewers offer. Each has a `label`, the `ending` of its file's name, and
// `wish()`: the export's name and options for what is shown now.

import { h } from "../dom.js";
import { rounded } from "../format.js";
import { download } from "./served.js";
import { button, field, hint, section, select, toast, toggle } from "./widgets.js";

const offer = (label, ending, what, options = () => ({})) => ({
  label,
  ending,
  wish: () => ({ what, ...options() }),
});

export function stackExports(info, view) {
  const aperture = () => ({ f_number: view.f_number });
  const setting = () => ({ focus: view.focus, ...aperture() });
  const opening = () => ({ move: "aperture", focus: view.focus });
  return [
    offer("All in focus (PNG)", "-sharp.png", "sharp"),
    offer("All in focus (TIFF)", "-sharp.tif", "sharp"),
    offer("This photo, whole (TIFF)", "-photo.tif", "photo", setting),
    ...depthExports(info, () => ({})),
    offer("Every focus step (ZIP)", "-photos.zip", "stack", aperture),
    offer("Focus and aperture (OME-TIFF)", ".ome.tif", "stack"),
    offer("Aligned shots (ZIP)", "-aligned.zip", "aligned"),
    info.focus_range[1] > info.focus_range[0] &&
      offer("Pull of focus (MP4)", "-focus.mp4", "video", aperture),
    info.f_numbers.length > 1 && offer("Pull of aperture (MP4)", "-aperture.mp4", "video", opening),
    offer("Web page to pass on (HTML)", ".html", "page"),
  ];
}

export function lightFieldExports(info, view) {
  const frame = () => ({ frame: view.frame });
  const photo = () => ({ ...frame(), ...lens(view), linear: false });
  const quilt = `_qs8x6a${rounded(info.size[0] / info.size[1], 3)}.png`;
  return [
    offer("This photo (16-bit PNG)", "-photo.png", "photo", photo),
    offer("This frame's views (ZIP)", "-views.zip", "views", frame),
    ...depthExports(info, frame),
    offer("All views and frames (OME-TIFF)", ".ome.tif", "views"),
    offer("HCI benchmark scene (ZIP)", "-hci.zip", "hci", frame),
    offer("Looking Glass quilt (PNG)", quilt, "quilt", () => ({ ...frame(), focus: view.focus })),
    offer("Web page to pass on (HTML)", ".html", "page"),
  ];
}

function depthExports({ metric }, which) {
  const metres = () => ({ ...which(), metres: true });
  return [
    offer("Depth (float TIFF)", "-depth.tif", "depth", which),
    offer("Depth (16-bit PNG)", "-depth.png", "depth", which),
    metric && offer("Depth in metres (float TIFF)", "-metres.tif", "depth", metres),
    metric && offer("Point cloud (PLY)", ".ply", "cloud", which),
  ];
}

const lens = ({ focus, aperture, down, right }) => ({ focus, aperture, viewpoint: [down, right] });

function save(kind, { path, title }, ending, wish) {
  const body = { result: path, suffix: ending.match(/\.((ome\.)?\w+)$/)[1], ...wish };
  return download(title + ending, `${kind}/export`, { body });
}

export function exportSection(kind, context, offers) {
  const offered = offers.filter(Boolean);
  const labels = offered.map(({ label }, index) => [index, label]);
  const choice = select(labels, 0, () => {});
  choice.ariaLabel = "What to export";
  const run = () => save(kind, context, offered[choice.value].ending, offered[choice.value].wish());
  return section("Export", h(".row.apart.export", choice, button("Export", run)));
}

/** Label, and options from the present lens. A focus that moves needs an open aperture to show. */
const MOVES = {
  view: ["As it is shown", (now) => now],
  focus: ["Pull focus, near to far", (now) => ({ ...opened(now), focus: null })],
  follow: ["Focus follows the clicked thing", (now) => ({ ...opened(now), focus: null })],
  aperture: ["Open the aperture", (now) => ({ ...now, aperture: null })],
  orbit: ["Orbit the viewpoint", (now) => now],
  depth: ["Depth in colour", () => ({})],
};
const OPEN_VIEWS = 2;
const opened = (now) => (now.aperture < OPEN_VIEWS ? { ...now, aperture: null } : now);
const OPENED_HINT = `Under ${OPEN_VIEWS} views wide, the aperture is opened fully for this clip.`;

export function clipSection(context, view) {
  const note = hint();
  const held = toggle("Hold this frame", false, () => {});
  const labels = Object.entries(MOVES).map(([name, [label]]) => [name, label]);
  const move = select(labels, "view", (name) => {
    note.textContent = name === "focus" || name === "follow" ? OPENED_HINT : "";
    held.input.disabled = name === "follow";
  });
  function run() {
    const wish = { what: "video", move: move.value, ...MOVES[move.value][1](lens(view)) };
    if (move.value === "follow") {
      if (!view.clicked) return toast("Click the thing to follow first.");
      Object.assign(wish, { follow: view.clicked.place, first_frame: view.clicked.frame });
    } else if (held.input.checked) wish.frame = view.frame;
    return save("lightfield", context, `-${move.value}.mp4`, wish);
  }
  const row = h(".row.apart", held, button("Export clip", run));
  return section("Clip", field("Camera move", move), note, row);
}

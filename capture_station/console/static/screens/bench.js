// The bench: its devices, live view, and the controls of one camera.

import { h, put, redraw, remembered, reopen } from "../dom.js";
import { stillControls, videoControls } from "../parts/camera-controls.js";
import { code } from "../parts/code.js";
import { LiveView } from "../parts/live.js";
import * as widgets from "../parts/widgets.js";
import { command, follow } from "../state.js";

const { button, emptyState, hint, notice, pill, section, segmented, slider, toggle } = widgets;

const ROLES = {
  still_camera: "Still camera",
  video_camera: "Video camera",
  modulator: "SLM",
  sequencer: "Sequencer",
};
const TONES = { ready: "good", closed: "", fault: "bad", hung: "bad" };
const HUNG = "It does not answer. Switch it off and on, then restart the daemon.";

export function bench({ about, signal }) {
  if (!about.cameras.length) {
    return emptyState("This bench has no camera", `Add one to ${about.bench}.`);
  }
  const choice = remembered(`bench ${about.bench}`, { camera: "", refocused: false, disparity: 0 });
  const camera = about.cameras.includes(choice.camera) ? choice.camera : about.cameras[0];
  const live = new LiveView(camera, signal);
  const labels = Object.fromEntries(about.cameras.map((role) => [role, ROLES[role]]));
  const cameras = segmented("Camera", labels, camera, (camera) => {
    choice.camera = camera;
    reopen();
  });
  const controls =
    camera === "still_camera"
      ? [stillControls(about.lens, live, signal), hint(STILL_HINT)]
      : videoControls(about, signal);
  return h(
    ".screen.with-side",
    h(".column", h(".toolbar", cameras, h(".spacer"), live.aids), live.element),
    h(
      "aside",
      section("Devices", devices(signal)),
      section("Controls", controls, holdNote(signal)),
      camera === "video_camera" &&
        about.modulator &&
        section("Aperture code", code(about, live), preview(live, choice)),
    ),
  );
}

const STILL_HINT =
  "Live view keeps the aperture open. A test shot shows the real picture, and is not saved.";

function devices(signal) {
  const list = h(".stacked");
  follow(({ daemon }) => {
    redraw(list, daemon?.devices ?? null, () => {
      if (!daemon) return hint("Unknown while no daemon runs.");
      const all = Object.entries(daemon.devices);
      const wanting = all.some(([, device]) => device.state !== "ready");
      return [all.map(deviceRow), wanting && button("Try again", () => command("devices/open"))];
    });
  }, signal);
  return list;
}

function deviceRow([role, { driver, state, identity, problem }]) {
  const what = h("span.faint", { title: identity?.serial }, identity?.model ?? driver);
  const remedy = problem ?? (state === "hung" && HUNG);
  return [
    h(".device", h("strong", ROLES[role] ?? role), what, pill(state, TONES[state])),
    remedy && notice(remedy, "bad"),
  ];
}

function holdNote(signal) {
  const element = h(".row.apart");
  const release = button("Let go", () => command("controls/release"));
  put(element, hint("You hold the bench, so scripts cannot."), release);
  follow(({ holding }) => (element.hidden = !holding), signal);
  return element;
}

function preview(live, choice) {
  function change(changes) {
    Object.assign(choice, changes);
    live.disparity = choice.refocused ? choice.disparity : null;
    focus.hidden = !choice.refocused;
  }
  const describe = (disparity) => `${disparity.toFixed(2)} px per view`;
  const range = { min: -4, max: 4, step: 0.05, value: choice.disparity, describe };
  const focus = slider("Preview focus", range, (disparity) => change({ disparity }));
  change({});
  return [
    toggle("Light-field preview", choice.refocused, (refocused) => change({ refocused })),
    focus,
  ];
}

// Focus and exposure. Changing one takes hold of the bench, and the console lets go by itself.

import { request } from "../api.js";
import { h, latestOnly } from "../dom.js";
import { aperture, shutter } from "../format.js";
import { command, follow, refresh, state } from "../state.js";
import { button, field, numberInput, select, slider } from "./widgets.js";

const FRACTIONS = [4000, 2000, 1000, 500, 250, 160, 125, 100, 80, 60, 50, 40, 30, 20, 15, 10, 8, 4];
const TIMES_S = [...FRACTIONS.map((fraction) => 1 / fraction), 0.5, 1, 2, 4, 8, 15, 30];
const ISOS = [100, 200, 400, 800, 1600];

/** What this console has set, or undefined while it does not hold the bench. */
export const held = () => (state.holding && state.daemon?.hold) || undefined;

const isLocked = ({ daemon, holding }) => !daemon || !(daemon.state === "idle" || holding);

export function focusSlider(lens, signal) {
  let moves = 0; // under way, during which the slider is ahead of the lens
  const drive = latestOnly((count) => command("controls/focus", { count }));
  const describe = (count) => (moves || held()?.count != null ? `count ${count}` : "not set");
  const range = { min: 0, max: lens.travel_counts, step: 1, value: lens.near_count, describe };
  const element = slider("Focus", range, async (count) => {
    moves++;
    element.set(count);
    await drive(count).finally(() => moves--);
  });
  follow((state) => {
    element.input.disabled = isLocked(state);
    if (!moves) element.set(held()?.count ?? element.input.valueAsNumber);
  }, signal);
  return element;
}

export function stillControls(lens, live, signal) {
  const selects = {
    f_number: setting("f_number", lens.f_numbers, aperture),
    exposure_s: setting("exposure_s", TIMES_S, shutter),
    iso: setting("iso", ISOS, String),
  };
  async function testShot() {
    stop.hidden = false;
    const shot = request("controls/test-shot", { body: {} });
    const response = await shot.finally(() => (stop.hidden = true));
    await refresh();
    const { f_number, exposure_s, iso } = held().exposure;
    const label = `Test shot: ${aperture(f_number)}, ${shutter(exposure_s)}, ISO ${iso}`;
    await live.freeze(await response.blob(), label);
    back.hidden = false;
  }
  function backToLive() {
    live.thaw();
    back.hidden = true;
  }
  const stop = button("Stop", () => command("controls/abort"), { kind: "danger", hidden: true });
  const back = button("Back to live", backToLive, { hidden: true });
  const focus = focusSlider(lens, signal);
  focus.addEventListener("input", backToLive);
  const element = h(
    "fieldset",
    focus,
    h(
      ".fields.three",
      field("Aperture", selects.f_number),
      field("Shutter", selects.exposure_s),
      field("ISO", selects.iso),
    ),
    h(".row", button("Test shot", testShot), stop, back),
  );
  follow((state) => {
    element.disabled = isLocked(state);
    for (const [name, control] of Object.entries(selects)) control.show(held()?.exposure[name]);
  }, signal);
  return element;
}

/** Its first option shows what the body applied, which may lie between the others. */
function setting(name, values, describe) {
  const options = [["", "–"], ...values.map((value) => [value, describe(value)])];
  const apply = (value) => command("controls/exposure", { [name]: Number(value) });
  const element = select(options, "", apply);
  let shown;
  element.options[0].hidden = true;
  element.show = (value) => {
    if (value === shown) return;
    shown = value;
    element.options[0].text = value ? describe(value) : "–";
    element.selectedIndex =
      1 + values.findIndex((each) => value && describe(each) === describe(value));
  };
  return element;
}

export function videoControls(about, signal) {
  const applied = () => held()?.video ?? about.video;
  const inputs = {
    exposure_s: numberInput(),
    gain_db: numberInput(),
    rate_hz: numberInput(),
    codes: select(
      about.code_sets.map((name) => [name, name]),
      "default",
      () => {},
    ),
  };
  for (const [name, input] of Object.entries(inputs)) {
    input.addEventListener("change", () =>
      command("controls/video", { [name]: input.value }).finally(() => {
        input.value = applied()[name];
      }),
    );
  }
  const element = h(
    "fieldset.fields",
    field("Exposure, s", inputs.exposure_s),
    field("Gain, dB", inputs.gain_db),
    field("Rate, Hz", inputs.rate_hz),
    field("Code set", inputs.codes),
  );
  const shown = {};
  follow((state) => {
    element.disabled = isLocked(state);
    for (const [name, input] of Object.entries(inputs)) {
      if (shown[name] !== applied()[name]) input.value = shown[name] = applied()[name];
    }
  }, signal);
  return element;
}

// The aperture code that the video camera looks through.

import { h, put } from "../dom.js";
import { hint, pill } from "./widgets.js";

/** The code of the newest frame, as its own brightness and its neighbours' prove it. */
export function code(about, live) {
  const [cells, words] = [h(".code", { role: "img", "aria-label": "Code" }), h(".stacked")];
  const blank = Array(about.grid[0]).fill(Array(about.grid[1]).fill(0));
  live.onFacts = (facts) => {
    const rows = facts?.cells ?? blank;
    cells.style.setProperty("--columns", rows[0].length);
    put(
      cells,
      rows.flat().map((open) => h(open >= 0.5 ? "i.open" : "i")),
    );
    put(words, verdict(facts));
  };
  live.onFacts(null);
  return h(".beside", cells, words);
}

function verdict(facts) {
  if (!facts) return [pill("No pictures"), hint("The code shows once the camera runs.")];
  if (!facts.cells)
    return [pill("Not proven", "warn"), hint("If this lasts, check light and cables.")];
  return [
    pill("In step", "good"),
    hint(`Code ${facts.code} of ${facts.length}, set “${facts.order}”`),
  ];
}

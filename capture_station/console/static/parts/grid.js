// The focus x aperture grid: near on the left, and the widest aperture at the top.

import { clamp, svg } from "../dom.js";
import { aperture } from "../format.js";

const MARGIN = { left: 40, right: 8, top: 8, bottom: 22 };

/**
 * `shots` and `current` are {focus, f_number}.
 * `depths` lists [focus, share of the scene that is sharp there].
 * `colours` has a `grid` (aperture, focus) and one of `shots` each. `onPick` is told a clicked setting.
 */
export function settingsGrid({ size, steps, fNumbers, shots, current, colours, depths, onPick }) {
  const width = size[0] - MARGIN.left - MARGIN.right;
  const height = size[1] - MARGIN.top - MARGIN.bottom;
  const all = [...fNumbers, ...shots.map((shot) => shot.f_number)];
  const [widest, narrowest] = [Math.min(...all), Math.max(...all)];
  const stops = Math.log(narrowest / widest);
  const x = (focus) => MARGIN.left + (width * focus) / Math.max(steps - 1, 1);
  const y = (f) => MARGIN.top + height * (stops ? Math.log(f / widest) / stops : 0.5);
  const radius = shots.length > 200 ? 2 : clamp(width / 130, 4, 5);
  const mark = (kind, { focus, f_number }, r, fill) =>
    svg(`circle.${kind}`, { cx: x(focus), cy: y(f_number ?? widest), r, fill });

  const labelled = spaced(fNumbers, y, 18);
  const element = svg(
    "svg.grid",
    { viewBox: `0 0 ${size.join(" ")}`, role: "img", "aria-label": "Focus by aperture" },
    colours ? cells(colours.grid, width, height) : rules(fNumbers.map(y), steps, x, width, height),
    depths && profile(depths, x, MARGIN.top + height, height),
    labelled.map((f) => svg("text.end", { x: MARGIN.left - 8, y: y(f) + 4 }, aperture(f))),
    svg("text", { x: x(0), y: size[1] - 3 }, "0, near"),
    svg("text.middle", { x: x((steps - 1) / 2), y: size[1] - 3 }, "focus step"),
    svg("text.end", { x: x(steps - 1), y: size[1] - 3 }, `${steps - 1}, far`),
    shots.map((shot, index) => mark("shot", shot, radius, colours?.shots[index])),
    current && mark("current", current, 7),
  );
  if (onPick) {
    element.addEventListener("click", ({ offsetX, offsetY }) => {
      const scale = size[0] / element.clientWidth;
      const across = clamp((offsetX * scale - MARGIN.left) / width, 0, 1);
      const down = clamp((offsetY * scale - MARGIN.top) / height, 0, 1);
      onPick({ focus: across * (steps - 1), f_number: widest * Math.exp(down * stops) });
    });
  }
  return element;
}

/** Those values whose places lie at least `gap` after the last one kept. */
function spaced(values, place, gap) {
  let last = -Infinity;
  return values.filter((value) => place(value) - last >= gap && (last = place(value)));
}

/** By the square root, so that a small subject shows beside a large backdrop. */
function profile(depths, x, floor, height) {
  const most = Math.max(...depths.map(([, share]) => share));
  const top = depths.map(([at, share]) => `${x(at)},${floor - height * Math.sqrt(share / most)}`);
  const points = [`${x(depths[0][0])},${floor}`, ...top, `${x(depths.at(-1)[0])},${floor}`];
  return svg("polygon.depths", { points: points.join(" ") });
}

function rules(rows, steps, x, width, height) {
  const columns = spaced([...Array(steps).keys()], x, 6).map(x);
  const lines = [
    ...rows.map((y) => `M${MARGIN.left} ${y}h${width}`),
    ...columns.map((x) => `M${x} ${MARGIN.top}v${height}`),
  ];
  return svg("path.rules", { d: lines.join("") });
}

/** The outer cells are half as large, since their settings lie on the grid's border. */
function cells(colours, width, height) {
  const [rows, columns] = [colours.length, colours[0].length];
  const span = (count) => (count > 1 ? [0.5, count - 1] : [0, 1]);
  const [[left, across], [top, down]] = [span(columns), span(rows)];
  const frame = { x: MARGIN.left, y: MARGIN.top, width, height, preserveAspectRatio: "none" };
  return svg(
    "svg.cells",
    { ...frame, viewBox: `${left} ${top} ${across} ${down}` },
    colours.map((row, y) => row.map((fill, x) => svg("rect", { x, y, width: 1, height: 1, fill }))),
  );
}

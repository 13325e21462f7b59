// A light field's photo by shifting and adding its views, in linear light, as
// station_reconstruction.lightfield.refocus does, but with bilinear shifts.

import { clamp } from "../dom.js";

const SAMPLES = 8;
const LEVELS = 4095;
const TO_LIGHT = Float32Array.from({ length: 256 }, (_, value) =>
  value < 11 ? value / 255 / 12.92 : ((value / 255 + 0.055) / 1.055) ** 2.4,
);
const TO_SRGB = Uint8ClampedArray.from({ length: LEVELS + 1 }, (_, level) => {
  const light = level / LEVELS;
  return 255 * (light < 0.0031308 ? 12.92 * light : 1.055 * light ** (1 / 2.4) - 0.055);
});

/** `views` is an ImageData with the views side by side as in the grid. It returns another. */
export function refocus(views, [rows, columns], { focus, aperture, down, right }) {
  const [width, height] = [views.width / columns, views.height / rows];
  const light = new Float32Array(3 * width * height);
  let total = 0;
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      const [v, u] = [row - (rows - 1) / 2 - down, column - (columns - 1) / 2 - right];
      const weight = covered(v, u, aperture);
      if (!weight) continue;
      const ys = taps(height, focus * v, row * height, 4 * views.width);
      add(light, views.data, weight, ys, taps(width, focus * u, column * width, 4));
      total += weight;
    }
  }
  const photo = new ImageData(width, height);
  const [out, gain] = [photo.data.fill(255), LEVELS / total];
  for (let from = 0, to = 0; from < light.length; to++) {
    for (let c = 0; c < 3; c++) out[to++] = TO_SRGB[(gain * light[from++] + 0.5) | 0];
  }
  return photo;
}

/** How much of the cell at (v, u) from the viewpoint a round aperture covers. */
function covered(v, u, aperture) {
  if (aperture <= 1) return Math.max(1 - Math.abs(v), 0) * Math.max(1 - Math.abs(u), 0);
  const within = Array.from({ length: SAMPLES }, (_, index) => (index + 0.5) / SAMPLES - 0.5);
  const radii = within.flatMap((dy) => within.map((dx) => Math.hypot(v + dy, u + dx)));
  return radii.filter((radius) => radius <= aperture / 2).length / radii.length;
}

/** Along one axis: where each pixel's two neighbours lie in the data, and the second's share. */
function taps(length, shift, origin, stride) {
  const whole = Math.floor(shift);
  const at = (step) =>
    Int32Array.from({ length }, (_, i) => stride * (origin + clamp(i + step, 0, length - 1)));
  return [at(whole), at(whole + 1), shift - whole];
}

function add(light, data, weight, [tops, bottoms, dy], [lefts, rights, dx]) {
  const [a, b] = [weight * (1 - dy) * (1 - dx), weight * (1 - dy) * dx];
  const [c, d] = [weight * dy * (1 - dx), weight * dy * dx];
  for (let y = 0, to = 0; y < tops.length; y++) {
    const top = tops[y];
    const bottom = bottoms[y];
    for (let x = 0; x < lefts.length; x++) {
      for (let left = lefts[x], right = rights[x], k = 0; k < 3; k++, left++, right++) {
        light[to++] +=
          a * TO_LIGHT[data[top + left]] +
          b * TO_LIGHT[data[top + right]] +
          c * TO_LIGHT[data[bottom + left]] +
          d * TO_LIGHT[data[bottom + right]];
      }
    }
  }
}

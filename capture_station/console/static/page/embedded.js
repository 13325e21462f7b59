// What parts/served.js asks the console, answered from the pictures within an exported page.

import { clamp } from "../dom.js";
import { refocus } from "./refocus.js";

const KEPT_PICTURES = 8;

export const result = JSON.parse(document.querySelector("#result").textContent);
const { info } = result;

/** A page has no real shots to plot or wipe against, and nothing further to export. */
export const plot = null;
export const download = null;

export const describe = async () => info;

export async function point(_, { frame, x, y }) {
  const { picture, range } = result.clicks[info.frames?.indexOf(frame) ?? 0];
  const { data, width, height } = pixels(await decoded(picture));
  const [column, row] = [(x * width) / info.size[0], (y * height) / info.size[1]].map(Math.floor);
  const [depth, confidence] = data.subarray(4 * (row * width + column));
  return { focus: range[0] + (depth / 255) * (range[1] - range[0]), confidence: confidence / 255 };
}

export async function picture(kind, query) {
  // The page draws between two pictures, as it does while it waits for a server.
  await new Promise(requestAnimationFrame);
  return { bitmap: await (kind === "stack" ? stackPicture : lightFieldPhoto)(query) };
}

/** A photo fades from the stored one before its focus to the one after. */
async function stackPicture({ layer, focus, f_number, x, y, width, height, shrink }) {
  const row = result.photos[Math.max(info.f_numbers.indexOf(f_number), 0)];
  const place = clamp(focus / (info.focus_steps - 1) || 0, 0, 1) * (row.length - 1);
  const sources =
    layer === "photo" ? [row[Math.floor(place)], row[Math.ceil(place)]] : [result.maps[layer]];
  const canvas = new OffscreenCanvas(Math.ceil(width / shrink), Math.ceil(height / shrink));
  const context = canvas.getContext("2d");
  context.imageSmoothingQuality = "medium";
  for (const bitmap of await Promise.all(sources.map(decoded))) {
    context.drawImage(bitmap, ...[-x, -y, ...info.size].map((px) => px / shrink));
    context.globalAlpha = place % 1;
  }
  return canvas.transferToImageBitmap();
}

let mosaic = {};

async function lightFieldPhoto({ frame, shrink, ...lens }) {
  const size = info.size.map((length) => Math.ceil(length / shrink));
  if (mosaic.frame !== frame || mosaic.shrink !== shrink) {
    const bitmap = await decode(result.views[info.frames.indexOf(frame)]);
    mosaic = { frame, shrink, views: pixels(bitmap, size[0] * info.grid[1], size[1] * info.grid[0]) };
    bitmap.close();
  }
  const photo = refocus(mosaic.views, info.grid, { ...lens, focus: lens.focus / shrink });
  return createImageBitmap(photo);
}

function pixels(bitmap, width = bitmap.width, height = bitmap.height) {
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  context.imageSmoothingQuality = "medium";
  context.drawImage(bitmap, 0, 0, width, height);
  return context.getImageData(0, 0, width, height);
}

async function decode(address) {
  const image = Object.assign(new Image(), { src: address });
  await image.decode();
  return createImageBitmap(image);
}

const recent = new Map();

function decoded(address) {
  const bitmap = recent.get(address) ?? decode(address);
  recent.delete(address);
  recent.set(address, bitmap);
  if (recent.size > KEPT_PICTURES) recent.delete(recent.keys().next().value);
  return bitmap;
}

// All that the viewers ask of the console. An exported page has page/embedded.js in its place.
// A `kind` is "stack" or "lightfield".

import { get, request } from "../api.js";

export { download } from "../api.js";

export const describe = (kind, result) => get(kind, { result });
export const point = (kind, query, signal) => get(`${kind}/point`, query, signal);
export const plot = (query, signal) => get("stack/plot", query, signal);

export async function picture(kind, query, signal) {
  const response = await request(`${kind}/picture`, { query, signal });
  const bitmap = await createImageBitmap(await response.blob());
  return { bitmap, sketched: response.headers.has("Sketch") };
}

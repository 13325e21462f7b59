// Requests to the console. Its routes lie beside this script's folder, under the token.

import { h } from "./dom.js";

const ROOT = new URL("..", import.meta.url);

export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return new URL(`${path}?${new URLSearchParams(given)}`, ROOT).href;
}

/** The response, or else an Error with the console's message and code. */
export async function request(path, { query, body, signal } = {}) {
  const asJson = { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const sending = body && { method: "POST", ...(body instanceof Blob ? { body } : asJson) };
  const response = await fetch(address(path, query), { signal, ...sending }).catch((error) => {
    if (signal?.aborted) throw error;
    throw new Error("The console does not answer. Start it again, and open the new address.");
  });
  if (response.ok) return response;
  const isJson = response.headers.get("Content-Type") === "application/json";
  const { message, code } = isJson ? await response.json() : { message: await response.text() };
  throw Object.assign(new Error(message), { code });
}

export const get = async (path, query, signal) => (await request(path, { query, signal })).json();
export const post = async (path, body = {}) => (await request(path, { body })).json();

/** Copies the files of a folder that the user chose into the data folder, and gives its path. */
export async function upload(files, purpose, onProgress) {
  const name = files[0].webkitRelativePath.split("/")[0] || purpose;
  const inFolder = files.filter((file) => file.webkitRelativePath.split("/").length <= 2);
  const size = inFolder.reduce((sum, file) => sum + file.size, 0);
  const folder = await post("takes/import", { purpose, name, size });
  for (const [done, file] of inFolder.entries()) {
    onProgress(done, inFolder.length);
    await request("takes/import/file", { query: { folder, name: file.name }, body: file });
  }
  return post("takes/import/finish", { folder });
}

export async function download(name, path, options) {
  const href = URL.createObjectURL(await (await request(path, options)).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

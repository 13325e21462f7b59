// The bench's state, polled. The console and the daemon keep it, and the page only shows it.

import { get, post } from "./api.js";
import { latestOnly, sleep } from "./dom.js";

const POLL_MS = 400;
const listeners = new Set();

/** `daemon` is null while none runs, and `unreachable` says why the console does not answer. */
export let state = null;

export const refresh = latestOnly(async () => {
  const before = state?.daemon?.instance;
  state = await get("state").catch((error) => {
    return { daemon: null, jobs: [], reconstructions: [], unreachable: error.message };
  });
  if (state.daemon && state.daemon.instance !== before) post("devices/open").catch(() => {});
  for (const listener of listeners) listener(state);
});

export async function poll() {
  for (;;) {
    await sleep(POLL_MS);
    if (!document.hidden) await refresh();
  }
}

/** Tells `listener` the state now, and again until `signal` ends. */
export function follow(listener, signal) {
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
  listener(state);
}

/** Asks for a change, and shows its effect at once. */
export async function command(path, body) {
  await post(path, body);
  await refresh();
}

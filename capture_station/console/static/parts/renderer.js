// Pictures that follow the hand. One request is under way at a time, always for the newest wish.
// While they are slow, drafts come coarser, and the full picture follows once the hand rests.

import { latestOnly, request } from "../api.js";
import { sleep } from "../dom.js";

const SLOW_MS = 80;
const QUICK_MS = 25;
const REST_MS = 120;
const COARSEST = 4;

export class Renderer {
  #coarseness = 1;
  #refining = new AbortController();
  #wishes = 0;

  /**
   * `query(coarseness)` describes the picture that is wanted now. `show(bitmap, query)` is given
   * each that arrives, and `rest(error)` is called when no better one will.
   */
  constructor({ path, query, show, rest }) {
    Object.assign(this, { path, query, show, rest });
  }

  /** Without `draft` the full picture comes straight away. */
  want({ draft = true } = {}) {
    this.#refining.abort();
    return this.#serve(++this.#wishes, draft);
  }

  #serve = latestOnly(async (wish, draft) => {
    const stale = () => wish !== this.#wishes;
    try {
      const coarseness = draft ? this.#coarseness : 1;
      const elapsedMs = await this.#fetch(coarseness);
      if (draft) this.#adapt(elapsedMs);
      if (coarseness === 1 && !stale()) this.rest();
      else if (!stale()) this.#refine();
    } catch (error) {
      this.rest(error);
    }
  });

  async #refine() {
    const { signal } = (this.#refining = new AbortController());
    await sleep(REST_MS);
    try {
      await this.#fetch(1, signal);
      this.rest();
    } catch (error) {
      if (!signal.aborted) this.rest(error);
    }
  }

  async #fetch(coarseness, signal) {
    const [query, started] = [this.query(coarseness), performance.now()];
    const response = await request(this.path, { query, signal });
    const bitmap = await createImageBitmap(await response.blob());
    signal?.throwIfAborted();
    this.show(bitmap, query);
    return performance.now() - started;
  }

  #adapt(elapsedMs) {
    if (elapsedMs > SLOW_MS) this.#coarseness = Math.min(2 * this.#coarseness, COARSEST);
    if (elapsedMs < QUICK_MS) this.#coarseness = Math.max(this.#coarseness / 2, 1);
  }
}

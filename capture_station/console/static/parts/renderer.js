// Pictures that follow the hand. One request is under way at a time, always for the newest wish.
// These drafts may be sketches, and come coarser while they are slow. The full picture follows once
// the hand rests, and its request is dropped if the hand moves again.

import { latestOnly, sleep } from "../dom.js";
import { picture } from "./served.js";

const SLOW_MS = 100;
const QUICK_MS = 45;
const REST_MS = 200;
const COARSEST = 4;

export class Renderer {
  #coarseness = 1;
  #refining = new AbortController();
  #wishes = 0;

  /**
   * `query(coarseness, draft)` describes the picture that is wanted now. `show(bitmap, query)` is given
   * each that arrives, and `rest(error)` is called when no better one will.
   */
  constructor({ kind, query, show, rest }) {
    Object.assign(this, { kind, query, show, rest });
  }

  /** Without `coarse` even the draft has the screen's resolution. */
  want({ coarse = true } = {}) {
    this.#refining.abort();
    return this.#serve(++this.#wishes, coarse);
  }

  #serve = latestOnly(async (wish, coarse) => {
    try {
      const [coarseness, started] = [coarse ? this.#coarseness : 1, performance.now()];
      const sketched = await this.#fetch(this.query(coarseness, true));
      if (coarse) this.#adapt(performance.now() - started);
      if (wish !== this.#wishes) return;
      if (sketched || coarseness > 1) this.#refine();
      else this.rest();
    } catch (error) {
      this.rest(error);
    }
  });

  async #refine() {
    const { signal } = (this.#refining = new AbortController());
    await sleep(REST_MS);
    try {
      await this.#fetch(this.query(1, false), signal);
      this.rest();
    } catch (error) {
      if (!signal.aborted) this.rest(error);
    }
  }

  /** Returns whether the picture was only a sketch. */
  async #fetch(query, signal) {
    const { bitmap, sketched } = await picture(this.kind, query, signal);
    signal?.throwIfAborted();
    this.show(bitmap, query);
    return sketched;
  }

  #adapt(elapsedMs) {
    if (elapsedMs > SLOW_MS) this.#coarseness = Math.min(2 * this.#coarseness, COARSEST);
    if (elapsedMs < QUICK_MS) this.#coarseness = Math.max(this.#coarseness / 2, 1);
  }
}

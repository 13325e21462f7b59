// Building elements. Strings only ever become text nodes, so names and notes stay text.

/** `h("button.primary", {onclick}, "Start")`. Children that are null or false are left out. */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag || "div"), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

function fill(element, classes, parts) {
  element.classList.add(...classes.filter(Boolean));
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return put(element, parts);
}

export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const drawnFrom = new WeakMap();

/** Refills an element only if its facts changed, and keeps the keyboard's place in it. */
export function redraw(element, facts, build) {
  const key = JSON.stringify(facts);
  if (drawnFrom.get(element) === key) return;
  drawnFrom.set(element, key);
  const stops = () => [...element.querySelectorAll("button, a, input")];
  const place = stops().indexOf(document.activeElement);
  put(element, build());
  stops()[place]?.focus({ preventScroll: true });
}

/** An object whose keys outlast a reload. */
export function remembered(name, defaults) {
  const values = { ...defaults, ...JSON.parse(localStorage.getItem(name)) };
  return new Proxy(values, {
    set(_, key, value) {
      values[key] = value;
      localStorage.setItem(name, JSON.stringify(values));
      return true;
    },
  });
}

/** Single-key shortcuts, which give way to typing and to whatever has the focus. */
export function shortcuts(keys, signal) {
  function press(event) {
    const typing = event.target.matches("textarea, select, input[type=text], input[type=number]");
    const pressable = event.target.matches("button, summary, input:not([type=range])");
    const pressing = event.key === " " && pressable;
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (typing || pressing || modified || event.defaultPrevented || !keys[event.key]) return;
    event.preventDefault();
    keys[event.key]();
  }
  addEventListener("keydown", press, { signal });
}

export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Builds the present screen anew. */
export const reopen = () => dispatchEvent(new Event("hashchange"));

/** Runs `work` for one value at a time. Of those that come meanwhile, only the last is kept. */
export function latestOnly(work) {
  let waiting = null;
  let running = false;
  return async (...values) => {
    waiting = values;
    if (running) return;
    running = true;
    try {
      while (waiting) {
        const next = waiting;
        waiting = null;
        await work(...next);
      }
    } finally {
      running = false;
    }
  };
}

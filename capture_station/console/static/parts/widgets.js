// Small controls. One that holds a value has `set`, which shows a value and calls nobody.

import { h } from "../dom.js";

/**
 * It shows as busy, and ignores presses, until `action` has finished. The second click of a double
 * click is ignored too, since another button may have moved under the pointer by then.
 */
export function button(label, action, { kind = "", ...attributes } = {}) {
  async function onclick({ detail: clicks }) {
    if (element.ariaBusy || clicks > 1) return;
    element.ariaBusy = "true";
    try {
      await action();
    } finally {
      element.ariaBusy = null;
    }
  }
  const element = h(`button.${kind}`, { type: "button", onclick, ...attributes }, label);
  return element;
}

export function slider(label, { min, max, step, value, describe }, onInput) {
  const input = h("input", { type: "range", min, max, step, "aria-label": label });
  const output = h("output");
  const element = h("label.slider", h("span", label), output, input);
  element.input = input;
  element.set = (shown) => {
    input.value = shown;
    output.value = input.ariaValueText = describe(shown);
    input.style.setProperty("--filled", (input.value - input.min) / (input.max - input.min));
  };
  input.addEventListener("input", () => {
    element.set(input.valueAsNumber);
    onInput(input.valueAsNumber);
  });
  element.set(value);
  return element;
}

/** One of `labels`, an object of value: label. */
export function segmented(name, labels, value, onChange) {
  const radios = Object.keys(labels).map((key) =>
    h("input", { type: "radio", name, value: key, onchange: () => onChange(key) }),
  );
  const options = radios.map((radio) => h("label", radio, labels[radio.value]));
  const element = h(".segmented", { role: "radiogroup", "aria-label": name }, options);
  element.set = (shown) => radios.forEach((radio) => (radio.checked = radio.value === shown));
  element.set(value);
  return element;
}

export function toggle(label, checked, onChange, title) {
  const input = h("input", { type: "checkbox", checked, onchange: () => onChange(input.checked) });
  return Object.assign(h("label.toggle", { title }, input, label), { input });
}

/** One of `options`, a list of [value, label]. */
export function select(options, value, onChange) {
  const choices = options.map(([key, label]) => h("option", { value: key }, label));
  const element = h("select", { onchange: () => onChange(element.value) }, choices);
  element.value = value;
  return element;
}

/** A field of type "number" would hand over a mistyped one as empty. This is judged as typed. */
export const numberInput = (attributes) =>
  h("input", { type: "text", inputmode: "decimal", ...attributes });

export const field = (label, control) => h("label.field", h("span", label), control);
export const pill = (text, tone = "") => h(`span.pill.${tone}`, text);
export const notice = (text, tone = "") => h(`p.notice.${tone}`, text);
export const hint = (...text) => h("p.hint", ...text);
export const key = (name) => h("kbd", name);

export function section(title, ...children) {
  return h("section", h("h2", title), children);
}

/** A list of [name, value], without those that have no value. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value || value === 0);
  return h(
    "dl",
    given.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

export function progressBar(label, done, total) {
  return h(
    ".progress",
    h("span", label),
    h("span", total > 0 && `${done.toLocaleString()} of ${total.toLocaleString()}`),
    h("progress", { "aria-label": label, ...(total > 0 && { value: done, max: total }) }),
  );
}

export function emptyState(title, text, ...actions) {
  return h(".empty", h("h1", title), h("p", text), actions);
}

export function toast(message) {
  const toasts = document.querySelector("#toasts");
  if (toasts.lastChild?.firstChild.textContent === message) return;
  const dismiss = () => element.remove();
  const element = h(".toast", h("p", message), button("Dismiss", dismiss, { kind: "quiet" }));
  toasts.append(element);
  setTimeout(dismiss, 15_000);
}

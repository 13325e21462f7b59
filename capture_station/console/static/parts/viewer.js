// The layout that both viewers share, and what they say of any result.

import { h } from "../dom.js";
import { counted } from "../format.js";
import { button, facts, hint, key, notice, pill, section } from "./widgets.js";

export function viewerLayout({ about, path, title, info, stage, save, below, help, sections }) {
  const back = !about.viewing && h("a.button.quiet", { href: "#takes" }, "← Takes");
  const aside = h("aside", sections);
  const toNotes = () => aside.lastChild.scrollIntoView();
  const remark = headline(info);
  const toolbar = h(
    ".toolbar",
    back,
    h("h1", { title: path }, title),
    info.simulated && h("span.stamp", "Simulated"),
    remark && button(pill(...remark), toNotes, { kind: "quiet.remark" }),
    h(".spacer"),
    stage.zoomControls,
    save,
  );
  const keys = [key("←↑↓→"), " and ", key("Enter"), " do it from the keyboard."];
  return h(
    ".screen.with-side.viewer",
    h(".column", toolbar, stage.element, below, hint(help, " ", keys)),
    aside,
  );
}

/** `pairs` are the facts that are particular to the result's kind. */
export function resultSection({ whole, left_out, quality, notes }, pairs) {
  return section(
    "Result",
    facts(pairs),
    !whole && notice("This is only a part of its source.", "warn"),
    left_out.map(({ file, reason }) => notice(`Left out: ${file}. ${sentence(reason)}`, "warn")),
    [...quality, ...notes].map((note) => hint(note)),
  );
}

/** The text and tone of a pill, since the notes themselves may be scrolled out of sight. */
function headline({ left_out, notes }) {
  if (left_out.length) return [`${left_out.length} left out`, "warn"];
  return notes.length > 0 && [counted(notes.length, "note")];
}

const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1).replace(/\.?$/, ".");

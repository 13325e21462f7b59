// The layout that both viewers share.

import { h } from "../dom.js";
import { hint, key } from "./widgets.js";

export function viewerLayout({
  about,
  path,
  title,
  simulated,
  stage,
  save,
  below,
  help,
  sections,
}) {
  const back = !about.viewing && h("a.button.quiet", { href: "#takes" }, "← Takes");
  const toolbar = h(
    ".toolbar",
    back,
    h("h1", { title: path }, title),
    simulated && h("span.stamp", "Simulated"),
    h(".spacer"),
    stage.zoomControls,
    save,
  );
  const keys = [key("←↑↓→"), " and ", key("Enter"), " do it from the keyboard."];
  return h(
    ".screen.with-side",
    h(".column", toolbar, stage.element, below, hint(help, " ", keys)),
    h("aside", sections),
  );
}

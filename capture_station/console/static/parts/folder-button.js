// A button that asks for a folder on this computer, and copies it into the data folder.

import { upload } from "../api.js";
import { h } from "../dom.js";
import { button } from "./widgets.js";

export function folderButton(label, purpose, onCopied) {
  const input = h("input", { type: "file", webkitdirectory: true, hidden: true, onchange });
  const element = button(label, () => input.click());
  async function onchange() {
    const files = [...input.files];
    if (!files.length) return;
    element.disabled = true;
    try {
      const show = (done, total) => (element.textContent = `Copying ${done + 1} of ${total}`);
      await onCopied(await upload(files, purpose, show));
    } finally {
      [element.textContent, element.disabled, input.value] = [label, false, ""];
    }
  }
  return [element, input];
}

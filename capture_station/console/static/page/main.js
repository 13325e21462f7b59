// An exported page: one of the console's viewers, on the pictures that lie in the file.

import { put } from "../dom.js";
import { toast } from "../parts/widgets.js";
import { lightfield } from "../screens/lightfield.js";
import { stack } from "../screens/stack.js";
import { result } from "./embedded.js";

addEventListener("unhandledrejection", ({ reason }) => {
  if (reason.name !== "AbortError") toast(reason.message);
});

const context = {
  about: { viewing: true },
  title: result.info.source,
  folder: location.pathname,
  signal: new AbortController().signal,
};
put(document.querySelector("main"), await { stack, lightfield }[result.kind](context));

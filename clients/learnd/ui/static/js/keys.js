// Keys that act on the screen, and the dialog that lists them.

import { h } from "./dom.js";
import { ask } from "./parts.js";

const HELP = {
  "1 2 3 4 5": "The screens",
  "/": "Search",
  "j k": "Next and previous finding",
  Space: "Scroll the open finding",
  c: "Confirm it",
  e: "Correct it",
  "r b": "Retire it, or bring it back",
  x: "Retract it",
  t: "Try it on a task",
  "a d n": "Two in conflict agree, are distinct, or contradict",
  o: "Turn to the other of the two",
  "Ctrl-Z": "Undo",
  Esc: "Leave a field, or the form, whose draft is kept",
  "?": "This list",
};
// While a form is open or a field has the focus, any other key is taken for typing.
const WHILE_TYPING = ["Ctrl-Enter", "Escape"];

// `bindings` gives the functions by key, as they are at that moment. `stray` is for other letters.
export function onKeys(bindings) {
  addEventListener("keydown", (event) => {
    const name = event.ctrlKey || event.metaKey ? `Ctrl-${event.key}` : event.key;
    const isTyping = event.target.closest?.("input, select") || document.querySelector("form");
    if (event.altKey || document.querySelector("dialog")) return;
    if (isTyping && !WHILE_TYPING.includes(name)) return;
    const { [name]: action, stray } = bindings();
    if (action) {
      event.preventDefault();
      action();
    } else if (/^\p{L}$/u.test(name)) {
      stray?.();
    }
  });
}

export function showKeys() {
  const kbd = (key) => h("kbd", key);
  const row = ([keys, what]) => [h("dt.row.tight", keys.split(" ").map(kbd)), h("dd", what)];
  const close = h("footer.row", h("button.button", "Close"));
  ask("Keyboard", h("dl", Object.entries(HELP).map(row)), close);
}

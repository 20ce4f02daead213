// Keys that act on the screen, and the dialog that lists them.

import { h } from "./dom.js";
import { ask } from "./parts.js";

const HELP = {
  Anywhere: { "1 2 3 4 5": "The screens", "/": "Search", "Ctrl-Z": "Undo", "?": "This list" },
  "In a list": {
    "j k": "Next and previous finding",
    Space: "Scroll the open finding",
    Esc: "Leave the search, or the form, whose draft is kept",
  },
  "On a finding": {
    c: "Confirm it",
    e: "Correct it",
    r: "Retire it",
    b: "Bring back a retired one",
    x: "Retract it",
    t: "Try it on a task",
  },
  "On a conflict": {
    a: "They agree",
    d: "They are distinct",
    n: "They contradict",
    o: "Turn to the other side",
  },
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
  const row = ([keys, what]) => [h("dt", keys.split(" ").map(kbd)), h("dd", what)];
  const group = ([name, keys]) =>
    h("section", h("h3", name), h("dl", Object.entries(keys).map(row)));
  const close = h(".buttons", h("button.button", "Close"));
  ask("Keyboard", h(".keys", Object.entries(HELP).map(group)), close);
}

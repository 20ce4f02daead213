// The search box and filters above the list. They only read and write the address.

import { address, go, here } from "./address.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { icon } from "./icons.js";
import { menu, setOptions } from "./parts.js";

const STATES = {
  "": "Active",
  current: "Current",
  held: "Held",
  stale: "Stale",
  conflict: "In conflict",
  elsewhere: "On another branch",
  replaced: "Replaced",
  retired: "Retired",
  retracted: "Retracted",
  all: "Any state",
};

// The address's filters, as a search takes them.
export function filters() {
  const { q = "", state = "", folder = "", author = "" } = here().query;
  return { text: q, state, folder, author };
}

export class Filters {
  input = h("input", {
    type: "search",
    placeholder: "Search findings",
    "aria-label": "Search findings",
    spellcheck: "false",
    oninput: () => change({ q: this.input.value }),
  });
  #selects = {
    state: select("state", "State"),
    folder: select("folder", "Folder"),
    author: select("author", "Author"),
  };
  element = h(
    ".filters",
    { role: "search" },
    h("label.search", icon("search"), this.input, h("kbd", { "aria-hidden": "true" }, "/")),
    h(".selects", Object.values(this.#selects)),
  );

  show() {
    if (this.input.value !== filters().text) this.input.value = filters().text;
  }

  // Offers the choices that a search found.
  offer({ states, folders, authors }) {
    const counted = (label, total) => `${label} (${number(total)})`;
    const byAuthor = Object.entries(authors).map(([name, total]) => [name, counted(name, total)]);
    this.#offer(
      "state",
      Object.entries(STATES).map(([state, label]) => [
        state,
        counted(label, states[state || "active"]),
      ]),
    );
    this.#offer("folder", [["", "Any folder"], ...folders.map((folder) => [folder, folder])]);
    this.#offer("author", [["", "Any author"], ...byAuthor]);
  }

  #offer(name, choices) {
    const [element, chosen] = [this.#selects[name], filters()[name]];
    if (!choices.some(([value]) => value === chosen)) choices.push([chosen, chosen]);
    setOptions(element, choices, chosen);
    element.classList.toggle("set", Boolean(chosen));
  }
}

function select(name, label) {
  return menu(label, (value) => change({ [name]: value }));
}

function change(query) {
  go(address("/findings", { ...here().query, ...query }), { replace: true });
}

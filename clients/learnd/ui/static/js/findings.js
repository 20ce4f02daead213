// The list of findings, beside the one that is open. Filtered to the held, it is a queue.

import { address, findingAddress, go, here } from "./address.js";
import { Detail } from "./detail.js";
import { h, refill } from "./dom.js";
import { Filters, filters } from "./filters.js";
import { count } from "./format.js";
import { command, empty, failure, HOW_TO_START, matchRow, survey, whyNoneHeld } from "./parts.js";
import { call, loader } from "./server.js";

const PAGE = 40;
const LARGEST_PAGE = 1000;
// As in findings.css. A narrower window shows either the list or one finding.
const sideBySide = matchMedia("(min-width: 900px)");

export class Findings {
  #filters = new Filters();
  #detail = new Detail({
    onDone: (reply) => this.#afterAction(reply),
    onSkip: () => this.#step(1),
  });
  #total = h("p.total", { role: "status" });
  #rows = h(".matches");
  #list = h(".scroller", { tabindex: -1, onscroll: () => this.#extend() }, this.#rows);
  #nothing = h(".nothing");
  #found = { matches: [], total: 0 };
  #searched = "";
  #wanted = PAGE;
  // The ids above and below the open finding, nearest first, from when it was last in the list.
  #around = { above: [], below: [] };
  element = h(
    ".findings",
    h(
      "section.list",
      { "aria-label": "Findings" },
      this.#filters.element,
      this.#total,
      this.#list,
      this.#nothing,
    ),
    this.#detail.element,
  );

  #load = loader(
    firstMatches,
    (found) => this.#draw(found),
    (refusal) => this.#showNothing(failure(refusal)),
  );

  constructor() {
    this.#filters.input.addEventListener("keydown", (event) => this.#onSearchKey(event));
  }

  get keys() {
    return { j: () => this.#step(1), k: () => this.#step(-1), ...this.#detail.keys };
  }

  async show() {
    const searched = JSON.stringify(filters());
    this.#filters.show();
    this.#markOpen();
    const opening = (here().id || !sideBySide.matches) && this.#detail.show(here().id);
    if (searched !== this.#searched) {
      [this.#searched, this.#around] = [searched, { above: [], below: [] }];
      this.#wanted = PAGE;
      await this.#search();
      this.#list.scrollTop = 0;
    } else if (here().id && ![...this.#rows.children].some(isOpen)) {
      await this.#search();
    }
    this.#markOpen();
    this.#openFirst();
    await opening;
  }

  async refresh() {
    await Promise.all([this.#detail.refresh(), this.#search()]);
    this.#openFirst();
  }

  focusSearch() {
    if (!sideBySide.matches) go(findingAddress(""));
    this.#filters.input.select();
    this.#filters.input.focus();
  }

  #search() {
    return this.#load(filters(), this.#wanted);
  }

  #draw(found) {
    this.#found = found;
    this.#wanted = Math.max(this.#wanted, found.matches.length);
    this.#filters.offer(found);
    this.#showNothing(found.total ? null : nothingFound(found.states));
    refill(this.#total, found.total > 0 && count(found.total, "finding"));
    const rows = found.matches.map((match) => matchRow(match, found.stems));
    rows.forEach((row) => (row.ariaCurrent = isOpen(row) ? "true" : null));
    refill(this.#rows, rows);
    this.#markOpen({ reveal: false });
  }

  #showNothing(view) {
    refill(this.#nothing, view);
    this.element.classList.toggle("no-matches", Boolean(view));
  }

  #markOpen({ reveal = true } = {}) {
    const { id } = here();
    this.element.classList.toggle("has-open", Boolean(id));
    const rows = [...this.#rows.children];
    const [ids, place] = [rows.map((row) => row.dataset.id), rows.findIndex(isOpen)];
    rows.forEach((row, index) => (row.ariaCurrent = index === place ? "true" : null));
    if (place < 0) return;
    this.#around = { above: ids.slice(0, place).reverse(), below: ids.slice(place + 1) };
    if (reveal) rows[place].scrollIntoView({ block: "nearest" });
  }

  #openFirst() {
    if (here().id || !this.element.isConnected) return;
    const first = sideBySide.matches && this.#found.matches[0];
    if (first) return this.#open(first.id);
    document.title = "Findings · learnd";
    this.#detail.show("");
  }

  #open(id) {
    go(findingAddress(id), { replace: true });
  }

  #step(by) {
    const next = this.#nearest(by > 0 ? "below" : "above");
    if (next) this.#open(next);
  }

  #nearest(side) {
    const listed = new Set(this.#found.matches.map((match) => match.id));
    const { above, below } = this.#around;
    const wasNeverListed = !here().id || !(above.length || below.length || listed.has(here().id));
    return wasNeverListed
      ? this.#found.matches[0]?.id
      : this.#around[side].find((id) => listed.has(id));
  }

  #extend() {
    const { scrollTop, scrollHeight, clientHeight } = this.#list;
    const { matches, total } = this.#found;
    if (matches.length < total && scrollHeight - scrollTop < 3 * clientHeight) {
      this.#wanted = 2 * matches.length;
      this.#search();
    }
  }

  #onSearchKey(event) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by) this.#step(by);
    else if (event.key === "Enter" || event.key === "Escape") event.target.blur();
    else return;
    if (event.key === "Enter" && !here().id) this.#step(1);
    event.preventDefault();
  }

  // Stays with a finding that still belongs in the list or still needs a verdict, and else goes on.
  async #afterAction({ id, state }) {
    const from = location.href;
    await this.#search();
    if (location.href !== from) return;
    const { matches } = this.#found;
    const stays =
      !filters().state || state === "conflict" || matches.some((match) => match.id === id);
    const next = stays ? id : (this.#nearest("below") ?? matches[0]?.id);
    this.#detail.forget();
    this.#open(next);
    dispatchEvent(new Event("written"));
  }
}

function isOpen(row) {
  const id = here().id;
  return Boolean(id) && row.dataset.id.startsWith(id);
}

// At least `wanted` matches, if there are so many, and as far as the open one.
async function firstMatches(search, wanted) {
  const request = { ...search, through_id: here().id, page_size: Math.min(wanted, LARGEST_PAGE) };
  const pages = [];
  for (let offset = 0; offset < wanted; offset += LARGEST_PAGE) {
    pages.push(await call("search", { ...request, offset }));
  }
  return { ...pages[0], matches: pages.flatMap((each) => each.matches) };
}

function nothingFound(states) {
  const { text, state, folder, author } = filters();
  const link = (label, query) => h("a.button", { href: address("/findings", query) }, label);
  if (!text && !author && !states.all) {
    const headline = folder ? `No finding cites ${folder}` : "No findings yet";
    return empty(
      "file",
      headline,
      HOW_TO_START,
      command(survey(folder)),
      folder && link("See all findings"),
    );
  }
  if (!text && !author && state === "held") {
    return empty("current", "Nothing is held", whyNoneHeld(states), link("See all findings"));
  }
  const advice = text
    ? "Every word must be in a finding. Try fewer, or ask as an agent would."
    : "Try other filters.";
  return empty(
    "search",
    "No finding matches",
    advice,
    h(
      ".buttons",
      states.all > 0 &&
        link(`See ${count(states.all, "finding")} in other states`, {
          q: text,
          folder,
          author,
          state: "all",
        }),
      (state || folder || author) && link("Clear the filters", { q: text }),
      text && h("a.button", { href: address("/task", { intent: text }) }, "Try it as a task"),
    ),
  );
}

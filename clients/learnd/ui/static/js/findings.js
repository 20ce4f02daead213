// The list of findings, beside the one that is open. Filtered to the held, it is a queue.

import { address, findingAddress, go, here, isOpen, withQuery } from "./address.js";
import { Detail } from "./detail.js";
import { h, icon, refill } from "./dom.js";
import { capital, count, number } from "./format.js";
import {
  command,
  empty,
  failure,
  HOW_TO_START,
  linkButton,
  matchRow,
  menu,
  queryInput,
  setOptions,
  showQuery,
  survey,
  whyNoneHeld,
} from "./parts.js";
import { call, loader } from "./server.js";

const PAGE = 40;
const LARGEST_PAGE = 1000;
const MENUS = ["state", "folder", "author"];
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
// As in findings.css. A narrower window shows either the list or one finding.
const sideBySide = matchMedia("(min-width: 900px)");

export function findingsScreen() {
  const bar = filterBar(onSearchKey);
  const list = h(".scroller", { tabindex: -1, onscroll: extend });
  const detail = new Detail({ onDone: afterAction, onSkip: () => step(1) });
  const element = h(
    ".findings",
    h("section.list", { "aria-label": "Findings" }, bar.element, list),
    detail.element,
  );
  let searched = "";
  let wanted = PAGE;
  let found = { matches: [], total: 0 };
  // The list's ids when the open finding was last among them.
  let order = [];

  const listed = () => found.matches.map((match) => match.id);
  const open = (id) => go(findingAddress(id), { replace: true });
  const load = loader(firstMatches, draw, (refusal) => refill(list, failure(refusal)));
  const search = () => load(filters(), wanted);

  async function show() {
    const [before, { id }] = [searched, here()];
    searched = JSON.stringify(filters());
    showQuery(bar.element);
    markOpen();
    const opening = (id || !sideBySide.matches) && detail.show(id);
    if (searched !== before) {
      [wanted, order] = [PAGE, []];
      await search();
      list.scrollTop = 0;
    } else if (id && !listed().some(isOpen)) {
      await search();
    }
    markOpen();
    openFirst();
    await opening;
  }

  async function refresh() {
    await Promise.all([detail.refresh(), search()]);
    openFirst();
  }

  function draw(result) {
    found = result;
    wanted = Math.max(wanted, found.matches.length);
    if (listed().some(isOpen)) order = listed();
    bar.offer(found);
    const rows = found.matches.map((match) => matchRow(match, found.stems));
    refill(list, found.total ? rows : nothingFound(found.states));
  }

  function markOpen() {
    element.classList.toggle("has-open", Boolean(here().id));
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const row = list.querySelectorAll(".match")[listed().findIndex(isOpen)];
    if (!row) return;
    order = listed();
    row.ariaCurrent = "true";
    row.scrollIntoView({ block: "nearest" });
  }

  function openFirst() {
    if (here().id || !element.isConnected) return;
    if (sideBySide.matches && found.total) return open(listed()[0]);
    document.title = "Findings · learnd";
    detail.show("");
  }

  // The nearest one below (1) or above (-1) the open finding, which may have left the list.
  function neighbour(by) {
    const [ids, still] = [by > 0 ? order : order.toReversed(), new Set(listed())];
    const place = ids.findIndex(isOpen);
    return place < 0 ? listed()[0] : ids.slice(place + 1).find((id) => still.has(id));
  }

  function step(by) {
    const next = neighbour(by);
    if (next) open(next);
  }

  function extend() {
    const isNearEnd = list.scrollHeight - list.scrollTop < 3 * list.clientHeight;
    if (isNearEnd && found.matches.length < found.total) {
      wanted = 2 * found.matches.length;
      search();
    }
  }

  // Stays with a finding that still belongs in the list or still needs a verdict, and else goes on.
  async function afterAction({ id, state }) {
    const from = location.href;
    await search();
    if (location.href !== from || !element.isConnected) return;
    const stays = !filters().state || state === "conflict" || listed().includes(id);
    const next = stays ? id : (neighbour(1) ?? listed()[0]);
    detail.forget();
    open(next);
    dispatchEvent(new Event("written"));
  }

  function focusSearch() {
    if (!sideBySide.matches) go(findingAddress(""));
    bar.input.select();
    bar.input.focus();
  }

  function onSearchKey(event) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by) {
      event.preventDefault();
      step(by);
    } else if (event.key === "Enter") {
      bar.input.blur();
      if (!here().id) step(1);
    }
  }

  const keys = () => ({ j: () => step(1), k: () => step(-1), ...detail.keys });
  return { element, show, refresh, keys, focusSearch };
}

// The address's filters, as a search takes them.
function filters() {
  const { q = "", state = "", folder = "", author = "" } = here().query;
  return { text: q, state, folder, author };
}

// The search box and menus above the list. They only read and write the address.
function filterBar(onkeydown) {
  const label = "Search findings";
  const attributes = { type: "search", placeholder: label, "aria-label": label, onkeydown };
  const input = queryInput("/findings", "q", attributes);
  const choose = (name) => (value) =>
    go(withQuery({ [name]: value }, "/findings"), { replace: true });
  const menus = Object.fromEntries(MENUS.map((name) => [name, menu(capital(name), choose(name))]));
  const total = h("p.muted", { role: "status" });
  const element = h(
    ".filters.stack",
    { role: "search" },
    h("label.search.row", icon("search"), input, h("kbd.muted", { "aria-hidden": "true" }, "/")),
    h(".row.wrap", Object.values(menus)),
    total,
  );

  function offer(found) {
    refill(total, count(found.total, "finding"));
    for (const [name, options] of Object.entries(choices(found))) {
      const chosen = filters()[name];
      if (!options.some(([value]) => value === chosen)) options.push([chosen, chosen]);
      setOptions(menus[name], options, chosen);
      menus[name].classList.toggle("set", Boolean(chosen));
    }
  }
  return { element, input, offer };
}

// What a search found for each menu to offer.
function choices({ states, folders, authors }) {
  const counted = (value, label, total) => [value, `${label} (${number(total)})`];
  const byState = ([state, label]) => counted(state, label, states[state || "active"]);
  const byAuthor = ([name, total]) => counted(name, name, total);
  return {
    state: Object.entries(STATES).map(byState),
    folder: [["", "Any folder"], ...folders.map((folder) => [folder, folder])],
    author: [["", "Any author"], ...Object.entries(authors).map(byAuthor)],
  };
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
  const link = (label, query) => linkButton(label, address("/findings", query));
  const seeAll = link("See all findings");
  if (!text && !author && !states.all) {
    const headline = folder ? `No finding cites ${folder}` : "No findings yet";
    return empty("file", headline, HOW_TO_START, command(survey(folder)), folder && seeAll);
  }
  if (!text && !author && state === "held") {
    return h(".current", empty("current", "Nothing is held", whyNoneHeld(states), seeAll));
  }
  const advice = text
    ? "Every word must be in a finding. Try fewer, or ask as an agent would."
    : "Try other filters.";
  const anyState = { q: text, folder, author, state: "all" };
  const ways = [
    states.all > 0 && link(`See ${count(states.all, "finding")} in other states`, anyState),
    (state || folder || author) && link("Clear the filters", { q: text }),
    text && linkButton("Try it as a task", address("/task", { intent: text })),
  ];
  return empty("search", "No finding matches", advice, h(".row.wrap", ways));
}

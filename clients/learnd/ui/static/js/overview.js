// The first screen: how a folder stands, its map, and what needs attention.

import { address, here } from "./address.js";
import { h, icon, refill } from "./dom.js";
import { ago, baseName, bytes, count, number, percent, prose } from "./format.js";
import { areaAddress, areaName, shares, treeMap } from "./map.js";
import {
  callout,
  command,
  empty,
  figure,
  HOW_TO_START,
  linkButton,
  matchRow,
  note,
  panel,
  survey,
  view,
  whyNoneHeld,
} from "./parts.js";
import { call, loader } from "./server.js";

const FIRST_ROWS = 25;
const FIGURES = { current: "Current", stale: "Stale", conflict: "In conflict" };

export function overviewScreen() {
  const element = h(".overview.scroller", { tabindex: -1 });
  // The status can be slow, so its parts come after the map.
  const later = { warnings: h(".stack.slot"), gaps: h(".slot"), team: h(".slot") };
  const load = view(
    element,
    ({ folder = "" }) => call("overview", { folder }),
    (reply) => page(reply, later),
  );
  const loadStatus = loader(
    () => call("status"),
    (status) => {
      refill(later.warnings, warnings(status));
      refill(later.gaps, gaps(status));
      refill(later.team, team(status));
    },
    (refusal) => refill(later.warnings, callout("problem", prose(refusal.message))),
  );

  async function refresh() {
    await load(here().query);
    loadStatus();
  }
  async function show() {
    await refresh();
    element.querySelector(here().query.rows ? ".entries" : ".page")?.scrollIntoView();
  }
  return { element, show, refresh };
}

function page({ root, area, held, upkeep }, later) {
  const { message, command: remedy } = upkeep.summary;
  const name = baseName(root) || "/";
  // With no finding at all, `attention` suggests a survey already.
  const gapsIfAny = !area.path && area.current + area.held > 0 && later.gaps;
  document.title = `${area.path || name} · learnd`;
  return h(
    ".page.stack",
    h(".row.wrap.spread", breadcrumbs(name, area.path), figures(area, held.states)),
    message && callout("stale", prose(message), command(remedy)),
    later.warnings,
    h(
      ".columns",
      h(".stack", area.size ? [treeMap(area), legend(area)] : noCode()),
      h("aside.stack", attention(area, held), upkeepPanel(upkeep), gapsIfAny, later.team),
      table(area),
    ),
  );
}

function breadcrumbs(rootName, path) {
  const names = path ? path.split("/") : [];
  const crumb = (name, depth) => {
    const href = address("/", { folder: names.slice(0, depth).join("/") });
    return depth === names.length ? name : h("a.link", { href }, `${name}/`);
  };
  return h("h1.breadcrumbs", [rootName, ...names].map(crumb));
}

function figures(area, states) {
  const link = ([state, label]) => {
    const href = address("/findings", { state, folder: area.path });
    return h(`a.link.${state}`, { href }, figure(states[state], icon(state), label));
  };
  return h(".figures.row", Object.entries(FIGURES).map(link));
}

function warnings({ problems, notes, sync }) {
  return [
    [...problems, sync?.problem].map((problem) => problem && callout("problem", prose(problem))),
    notes.map((text) => callout("replaced", prose(text))),
  ];
}

function legend({ size, files, current_size, held_size }) {
  const key = (label, part, filled) => {
    const swatch = h("i.swatch", { style: shares({ size: 1, ...filled }) });
    return h("span.row", swatch, h("small", label), h("b", percent(part, size)));
  };
  return h(
    ".legend.row.wrap",
    key("Current", current_size, { current_size: 1 }),
    key("Held", held_size, { held_size: 1 }),
    key("Not covered", size - current_size - held_size),
    h("small", `${bytes(size)} of code in ${count(files, "file")}`),
  );
}

function noCode() {
  const advice =
    "The map leaves out tests, manuals, data, and what is generated or ignored by git.";
  return h(".card", empty("folder", "No code to map here", advice));
}

function table(area) {
  // A folder such as src/ that is nearly everything comes with its parts, or little is said.
  const inner = (part) => (part.size > 0.8 * area.size && part.parts) || [];
  const all = area.parts.flatMap((part) => [
    { part, parent: area },
    ...inner(part).map((each) => ({ part: each, parent: part, isInner: true })),
  ]);
  const rows = here().query.rows ? all : all.slice(0, FIRST_ROWS);
  const href = areaAddress({ kind: "rest", path: area.path });
  const more =
    rows.length < all.length && linkButton(`Show all ${number(all.length)}`, href, "quiet");
  const counts = [h("th.number", "Current"), h("th.number", "Held"), h("th.number.size", "Code")];
  const head = h("thead.muted", h("tr", h("th", "Name"), h("th.cover", "Coverage"), counts));
  return all.length > 0 && h(".card", h("table.entries", head, h("tbody", rows.map(entry))), more);
}

function entry({ part, parent, isInner }) {
  const cell = (value, state) =>
    value ? h(`td.number.${state}`, number(value)) : h("td.number", "–");
  // The whole table has this row too, so the small files that it stands for are found by search.
  const href = areaAddress(part.kind === "rest" && !isInner ? { ...part, kind: "file" } : part);
  const name = h("span.one-line", areaName(part, parent));
  return h(
    isInner ? "tr.inner" : "tr",
    h("td.name", h("a.link.row", { href }, icon(part.kind), name)),
    h("td.cover", part.size > 0 && h(".bar", { style: shares(part) })),
    cell(part.current, "current"),
    cell(part.held, "stale"),
    h("td.number.size", part.size ? bytes(part.size) : "–"),
  );
}

function attention({ path }, { matches, total, states }) {
  if (!states.active)
    return panel("No findings here yet", note(HOW_TO_START), command(survey(path)));
  if (!total) return panel("Nothing is held", note(whyNoneHeld(states)));
  const rows = matches.map((match) => matchRow(match));
  const href = address("/findings", { state: "held", folder: path });
  return panel(
    `${count(total, "finding")} held`,
    note("Agents are not given these until someone checks them."),
    h(".flush", rows),
    linkButton("Work through them", href, "primary"),
  );
}

function upkeepPanel({ summary: { state, total }, runs: [last] }) {
  if (!total) return null;
  const tally = ([what, some]) => `${number(some)} ${what}`;
  const outcomes = Object.entries(last?.outcomes ?? {}).map(tally);
  const cost = last?.usd && `$${last.usd.toFixed(2)}`;
  const result = [...outcomes, cost, last?.message].filter(Boolean).join(", ");
  const advice = "`learnd upkeep on` has your agent recheck held findings by itself, once a day.";
  return panel(
    `Upkeep is ${state}`,
    state === "off" && note(advice),
    last && note("The last run began ", ago(last.at), result && `: ${result}`),
    state === "on" && !last && note("It has not run yet."),
  );
}

function gaps({ uncovered }) {
  const gap = (listed) => {
    const path = listed.replace(/^\/|\/$/g, "");
    const href = address("/", { folder: path });
    const link = h("a.link.row", { href }, icon("folder"), path || "The root");
    return command(survey(path || "."), link);
  };
  const advice =
    "These folders change often and have no findings. `learnd survey` has your agent read one.";
  return uncovered.length > 0 && panel("Worth a survey", note(advice), uncovered.map(gap));
}

function team({ sync }) {
  return (
    sync && panel("Team", note(`Shared through ${sync.hub} as ${sync.member}: ${sync.state}.`))
  );
}

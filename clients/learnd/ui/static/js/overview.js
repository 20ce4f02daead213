// The first screen: how a folder stands, its map, and what needs attention.

import { address, here } from "./address.js";
import { fill, h, refill } from "./dom.js";
import { ago, baseName, bytes, count, number, percent, prose } from "./format.js";
import { icon } from "./icons.js";
import { areaAddress, areaName, shares, TreeMap } from "./map.js";
import {
  callout,
  command,
  copyButton,
  empty,
  failure,
  HOW_TO_START,
  matchRow,
  survey,
  whyNoneHeld,
} from "./parts.js";
import { call, loader } from "./server.js";

const FIRST_ROWS = 25;

export class Overview {
  #map = new TreeMap();
  #folder = null;
  #drawn = "";
  #warnings = h(".warnings");
  #advice = h(".advice");
  element = h(".overview.scroller", { tabindex: -1 });

  #load = loader(
    (folder) => call("overview", { folder }),
    (reply) => {
      this.#draw(reply);
      this.#loadStatus(reply.area);
    },
    (refusal) => {
      this.#drawn = "";
      refill(this.element, failure(refusal));
    },
  );

  #loadStatus = loader(
    () => call("status"),
    (status, area) => {
      refill(this.#warnings, warnings(status));
      refill(this.#advice, gaps(area, status), team(status));
    },
    (refusal) => fill(this.#warnings, callout("problem", prose(refusal.message))),
  );

  async show() {
    await this.refresh();
    if (here().query.rows) this.element.querySelector(".parts")?.scrollIntoView();
  }

  refresh() {
    return this.#load(here().query.folder ?? "");
  }

  #draw(reply) {
    // Drawing the same again would only take away the focus, or a click under way.
    const drawn = JSON.stringify([reply, here().query.rows]);
    if (drawn === this.#drawn) return;
    const { root, area, held, upkeep } = reply;
    const { message, command: remedy } = upkeep.summary;
    const [name, isSameFolder] = [baseName(root) || "/", area.path === this.#folder];
    const scrolled = isSameFolder ? this.element.scrollTop : 0;
    [this.#drawn, this.#folder] = [drawn, area.path];
    document.title = `${area.path || name} · learnd`;
    fill(
      this.element,
      h(
        ".page",
        h(".heading", breadcrumbs(name, area.path), figures(area, held.states)),
        message && callout("stale", h("span", prose(message)), command(remedy)),
        this.#warnings,
        h(
          ".columns",
          h(".main", area.size ? [this.#map.element, legend(area)] : noCode()),
          h("aside", attention(area, held), upkeepPanel(upkeep), this.#advice),
          entries(area),
        ),
      ),
    );
    this.#map.area = area;
    this.element.scrollTop = scrolled;
  }
}

function entries(area) {
  // A folder such as src/ that is nearly everything comes with its parts, or little is said.
  const inner = (part) => (part.size > 0.8 * area.size && part.parts) || [];
  const all = area.parts.flatMap((part) => [
    entry(part, area),
    ...inner(part).map((each) => entry(each, part, { isInner: true })),
  ]);
  const rows = here().query.rows ? all : all.slice(0, FIRST_ROWS);
  const href = areaAddress({ kind: "rest", path: area.path });
  const more =
    rows.length < all.length && h("a.button.quiet", { href }, `Show all ${number(all.length)}`);
  const table = h("table.entries", h("thead", columnNames()), h("tbody", rows));
  return all.length > 0 && h(".card.parts", table, more);
}

function breadcrumbs(rootName, path) {
  const names = path ? path.split("/") : [];
  const crumb = (name, depth) =>
    depth === names.length
      ? h("span", name)
      : [
          h("a", { href: address("/", { folder: names.slice(0, depth).join("/") }) }, name),
          h("i", "/"),
        ];
  return h("h1.breadcrumbs", [rootName, ...names].map(crumb));
}

function figures(area, states) {
  const figure = (state, label) =>
    h(
      `a.figure.${state}`,
      { href: address("/findings", { state, folder: area.path }) },
      h("b", number(states[state])),
      h("span", icon(state), label),
    );
  return h(
    ".figures",
    figure("current", "Current"),
    figure("stale", "Stale"),
    figure("conflict", "In conflict"),
  );
}

function warnings({ problems, notes, sync }) {
  return [
    [...problems, sync?.problem].map((problem) => problem && callout("problem", prose(problem))),
    notes.map((note) => callout("replaced", prose(note))),
  ];
}

function legend({ size, files, current_size, held_size }) {
  const key = (kind, label, part) =>
    h("span", h(`i.swatch.${kind}`), label, h("b", percent(part, size)));
  return h(
    ".legend",
    key("current", "Current", current_size),
    key("held", "Held", held_size),
    key("bare", "Not covered", size - current_size - held_size),
    h("span.total", `${bytes(size)} of code in ${count(files, "file")}`),
  );
}

function noCode() {
  const advice =
    "The map leaves out tests, manuals, data, and what is generated or ignored by git.";
  return h(".card", empty("folder", "No code to map here", advice));
}

function columnNames() {
  return h(
    "tr",
    h("th", "Name"),
    h("th.cover", "Coverage"),
    h("th.number", "Current"),
    h("th.number", "Held"),
    h("th.number.size", "Code"),
  );
}

function entry(part, parent, { isInner } = {}) {
  const cell = (value, state) =>
    h(`td.number.${value ? state : "none"}`, value ? number(value) : "–");
  // The whole table has this row too, so the small files that it stands for are found by search.
  const href = areaAddress(part.kind === "rest" && !isInner ? { ...part, kind: "file" } : part);
  const link = h("a", { href }, icon(part.kind), h("span", areaName(part, parent)));
  return h(
    isInner ? "tr.inner" : "tr",
    h("td.name", link),
    h("td.cover", part.size > 0 && h(".bar", { style: shares(part) })),
    cell(part.current, "current"),
    cell(part.held, "stale"),
    h("td.number.size", part.size ? bytes(part.size) : "–"),
  );
}

function attention(area, { matches, total, states }) {
  if (!states.active) {
    return panel("No findings here yet", h("p", HOW_TO_START), command(survey(area.path)));
  }
  if (!total) return panel("Nothing is held", h("p", whyNoneHeld(states)));
  const href = address("/findings", { state: "held", folder: area.path });
  return panel(
    `${count(total, "finding")} held`,
    h("p", "Agents are not given these until someone checks them."),
    h(
      ".matches.brief",
      matches.map((match) => matchRow(match)),
    ),
    h("a.button.primary", { href }, "Work through them"),
  );
}

function upkeepPanel({ summary: { state, total }, runs: [last] }) {
  if (!total) return null;
  const outcomes = Object.entries(last?.outcomes ?? {}).map(
    ([what, some]) => `${number(some)} ${what}`,
  );
  const cost = last?.usd && `$${last.usd.toFixed(2)}`;
  const result = [...outcomes, cost, last?.message].filter(Boolean).join(", ");
  const advice = "`learnd upkeep on` has your agent recheck held findings by itself, once a day.";
  return panel(
    `Upkeep is ${state}`,
    state === "off" && h("p", prose(advice)),
    last && h("p", "The last run began ", ago(last.at), result && `: ${result}`),
    state === "on" && !last && h("p", "It has not run yet."),
  );
}

function gaps(area, { uncovered }) {
  const busiest = uncovered.map((path) => path.replace(/^\/|\/$/g, ""));
  if (area.path || !busiest.length || !(area.current + area.held)) return null;
  const gap = (path) =>
    h(
      ".command",
      h("a", { href: address("/", { folder: path }) }, icon("folder"), path || "The root"),
      copyButton(`Copy the command that surveys ${path || "it"}`, survey(path || ".")),
    );
  const advice =
    "These folders change often and have no findings. `learnd survey` has your agent read one.";
  return panel("Worth a survey", h("p", prose(advice)), busiest.map(gap));
}

function team({ sync }) {
  return (
    sync && panel("Team", h("p", `Shared through ${sync.hub} as ${sync.member}: ${sync.state}.`))
  );
}

function panel(title, ...children) {
  return h("section.card.panel", h("h2", title), children);
}

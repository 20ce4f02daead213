// What one finding says, why it is not given, and its history.

import { address, findingAddress } from "./address.js";
import { h } from "./dom.js";
import { ago, capital, count, prose, shortId } from "./format.js";
import { badge, callout, copyButton } from "./parts.js";

// `extras` go under its words, which a form may take the place of.
export function card(finding, ...extras) {
  const { id, topic, statement, cues } = finding;
  const cue = (intent) => {
    const href = address("/task", { intent, why: id });
    return h("a.link.pill", { href, title: "Try this as a task" }, intent);
  };
  const label = h("small", { title: "Tasks and symptoms that call for it" }, "Cues");
  const words = h(
    ".words.stack",
    h("h1", topic || "Retracted finding"),
    statement && h("p.statement", prose(statement)),
    cues.length > 0 && h(".cues.row.wrap", label, cues.map(cue)),
    extras,
  );
  return h("article.finding.stack", byline(finding), words, whyNotGiven(finding));
}

function byline({ id, state, category, author, scope, elsewhere, given, missed }) {
  const all = [`by ${author}`, category, scope !== "/" && `scope ${scope}`];
  const facts = state === "retracted" ? "" : all.filter(Boolean).join(" · ");
  const uses = Object.entries({ given, missed }).filter(([, times]) => times);
  const used = uses.map(([how, times]) => `${how} ${count(times, "time")}`).join(", ");
  return h(
    ".byline.row.muted",
    badge(elsewhere ? "elsewhere" : state),
    h("span.one-line", { title: facts }, facts),
    h("a.uses.link", { href: address("/log", { id }) }, used),
    h("a.id.link", { href: findingAddress(id) }, h("code", shortId(id))),
    copyButton("Copy its address", location.origin + address(`/findings/${id}`)),
  );
}

function whyNotGiven({ state, reason, since, successor_id, elsewhere, place }) {
  const said = (lead, ...rest) =>
    callout(elsewhere ? "elsewhere" : state, [h("b", lead), " ", rest]);
  if (elsewhere) {
    return said(
      "It describes code that was never here.",
      ["That code is on ", place ? h("code", place) : "another branch", ". "],
      "The finding becomes current when that is merged, so nothing needs doing.",
    );
  }
  const successor = h(
    "a",
    { href: findingAddress(successor_id) },
    "the finding that took its place",
  );
  if (state === "replaced") return said("This was corrected.", "See ", successor, ".");
  if (state === "retracted") return said("Its text is erased.", "Nobody is given it again.");
  if (state === "retired") return said("Out of use ·", reason);
  const why = [h("b", "Held ", ago(since), " · "), prose(reason)];
  return state === "stale" && callout(state, h("span.two-lines", { title: reason }, why));
}

export function history({ history: events }) {
  const entry = ({ kind, author, at, detail, other_id }) =>
    h(
      "li",
      h("p", h("b", capital(kind)), ` by ${author}, `, ago(at)),
      h("p.muted", other_id ? h("a", { href: findingAddress(other_id) }, detail) : detail),
    );
  return h(
    "section.history.stack",
    h("h2", "History"),
    h("ol.stack", events.toReversed().map(entry)),
  );
}

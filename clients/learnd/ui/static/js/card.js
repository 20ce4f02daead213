// What one finding says, why it is not given, and its history.

import { address, findingAddress } from "./address.js";
import { h } from "./dom.js";
import { ago, capital, count, prose, shortId } from "./format.js";
import { badge, callout, copyButton } from "./parts.js";

// `extras` go under its words, which a form may take the place of.
export function card(finding, ...extras) {
  const { id, topic, statement, cues } = finding;
  const cue = (intent) =>
    h("a", { href: address("/task", { intent, why: id }), title: "Try this as a task" }, intent);
  const label = h("span", { title: "Tasks and symptoms that call for it" }, "Cues");
  const words = h(
    ".words",
    h("h1", topic || "Retracted finding"),
    statement && h("p.statement", prose(statement)),
    cues.length > 0 && h(".cues", label, cues.map(cue)),
    extras,
  );
  return h("article.finding", byline(finding), words, whyNotGiven(finding));
}

function byline({ id, state, category, author, scope, elsewhere, given, missed }) {
  const all = [`by ${author}`, category, scope !== "/" && `scope ${scope}`];
  const facts = state === "retracted" ? "" : all.filter(Boolean).join(" · ");
  const uses = [
    given && `given ${count(given, "time")}`,
    missed && `missed ${count(missed, "time")}`,
  ];
  return h(
    ".byline",
    badge(elsewhere ? "elsewhere" : state),
    h("span.facts", { title: facts }, facts),
    h("a.uses", { href: address("/log", { id }) }, uses.filter(Boolean).join(", ")),
    h(
      "span.id",
      h("a", { href: findingAddress(id) }, shortId(id)),
      copyButton("Copy its address", location.origin + address(`/findings/${id}`)),
    ),
  );
}

function whyNotGiven({ state, reason, since, successor_id, elsewhere, place }) {
  const said = (tone, lead, ...rest) => callout(tone, h("p", h("b", lead), " ", rest));
  if (elsewhere) {
    return said(
      "elsewhere",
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
  if (state === "replaced") return said(state, "This was corrected.", "See ", successor, ".");
  if (state === "retracted") return said(state, "Its text is erased.", "Nobody is given it again.");
  if (state === "retired") return said(state, "Out of use ·", reason);
  return (
    state === "stale" &&
    said(state, ["Held ", ago(since), " ·"], h("span", { title: reason }, prose(reason)))
  );
}

export function history({ history: events }) {
  const entry = ({ kind, author, at, detail, other_id }) =>
    h(
      "li",
      h("p", h("b", capital(kind)), ` by ${author}, `, ago(at)),
      h("p.more", other_id ? h("a", { href: findingAddress(other_id) }, detail) : detail),
    );
  return h("section.history", h("h2", "History"), h("ol", events.toReversed().map(entry)));
}

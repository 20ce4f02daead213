// Draws the answer to a task, and the daemon's explanation of it.

import { findingAddress } from "./address.js";
import { h } from "./dom.js";
import { count, number, prose } from "./format.js";
import { copyButton, empty } from "./parts.js";

const OUTCOMES = {
  full: "Given in full",
  topic: "Named by topic",
  held: "Held",
  out_of_scope: "Out of scope",
  below_floor: "Below the floor",
  no_room: "No room",
  agrees: "Said by another",
  gone: "Gone",
};

export function answer({ findings, more, held, text, explanation, source_labels }, isTextOpen) {
  const { candidates, characters } = explanation;
  const scored = (id) => candidates.find((each) => each.id === id);
  const given = new Set([...findings, ...more].map((each) => each.id));
  const passedOver = candidates.filter((each) => !given.has(each.id) && each.outcome !== "gone");
  const advice =
    "Silence costs nothing. If a finding should have come, choose it to see why, and give it a cue in these words.";
  return [
    h(
      ".cost",
      figure(characters, "characters"),
      figure(findings.length, "in full"),
      figure(more.length, "by topic"),
      figure(held.length, "flagged as held"),
    ),
    given.size === 0 && h(".card", empty("search", "An agent would be given no finding", advice)),
    group(
      "Given in full",
      findings.map((each) => inFull(each, source_labels[each.id], scored(each.id), explanation)),
    ),
    group(
      "Named by topic",
      more.map((each) => row({ ...scored(each.id), ...each, reason: "" }, explanation)),
      "The agent can ask for any of these.",
    ),
    group(
      "Not given",
      passedOver.map((each) => row(each, explanation, outcome(each))),
    ),
    areScored(candidates) && h("p.floors", floors(explanation), " The notches mark those floors."),
    h(
      "details.card.exact",
      { open: Boolean(isTextOpen) },
      h("summary", "The exact text"),
      h("pre", text || "(nothing)"),
      copyButton("Copy the text", text),
    ),
  ];
}

// Why one chosen finding was or was not given.
export function verdict(candidate, explanation, isAsked) {
  const { id, topic } = candidate;
  return h(
    ".verdict",
    h("a.topic", { href: findingAddress(id) }, topic || id),
    isAsked
      ? [
          h(".result", outcome(candidate), score(candidate, explanation)),
          h("p", prose(candidate.reason)),
          words(candidate),
        ]
      : h("p", "Now describe a task."),
  );
}

function figure(value, label) {
  return h(".figure", h("b", number(value)), h("span", label));
}

function group(title, rows, hint) {
  return (
    rows.length > 0 &&
    h(
      "section.tier",
      { "aria-label": title },
      h("h2", title, hint && h("small", hint)),
      h(".card", rows),
    )
  );
}

function inFull({ id, topic, statement }, sources, candidate, explanation) {
  const cited = (label) => h("code", label);
  return h(
    "a.candidate",
    { href: findingAddress(id) },
    h("span.topic", topic),
    candidate && score(candidate, explanation),
    h("p.statement", prose(statement)),
    h("p.cited", sources.map(cited)),
    candidate && words(candidate),
  );
}

function row(candidate, explanation, label) {
  const { id, topic, reason } = candidate;
  return h(
    "a.candidate",
    { href: findingAddress(id) },
    h("span.topic", topic || id, label),
    score(candidate, explanation),
    reason && h("p.reason", prose(reason)),
  );
}

function outcome({ outcome: name }) {
  return h("span.outcome", { "data-outcome": name }, OUTCOMES[name] ?? name);
}

function words({ words: matched = [] }) {
  return (
    matched.length > 0 &&
    h(
      "p.matched",
      `Matched ${count(matched.length, "word")}: `,
      matched.map((word) => h("mark", word)),
    )
  );
}

// They are not where only files were asked about, or nothing matched.
function areScored(candidates) {
  return candidates.some((each) => each.score > 0);
}

function floors({ topic_floor, full_floor }) {
  return `For this task, a finding needs ${topic_floor.toFixed(2)} to be named, and ${full_floor.toFixed(2)} to be given in full.`;
}

// A bar, with a notch at each floor.
function score({ score: value = 0, outcome: name }, { candidates, full_floor, topic_floor }) {
  if (!areScored(candidates)) return null;
  const top = Math.max(full_floor, ...candidates.map((each) => each.score ?? 0));
  const along = (point) => `${(100 * point) / top}%`;
  const title = floors({ topic_floor, full_floor });
  const style = {
    "--score": along(value),
    "--topic-floor": along(topic_floor),
    "--full-floor": along(full_floor),
  };
  return h(
    "span.score",
    { title },
    h("span.meter", { style, "data-outcome": name }),
    value.toFixed(2),
  );
}

// Try a task: what an agent would be given for it, and why it would not be given the rest.

import { findingAddress, go, here, withQuery } from "./address.js";
import { fill, h, icon } from "./dom.js";
import { count, prose } from "./format.js";
import { shares } from "./map.js";
import {
  copyButton,
  empty,
  field,
  figure,
  note,
  panel,
  queryInput,
  showQuery,
  view,
} from "./parts.js";
import { call } from "./server.js";

const SUGGESTIONS = 6;
const TONES = { full: "current", topic: "current", held: "stale" };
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

export function taskScreen() {
  const input = (name, placeholder, more) => queryInput("/task", name, { placeholder, ...more });
  const prompt = "Describe a task or a symptom, as you would to an agent";
  const intent = input("intent", prompt, { "aria-label": "Task" });
  const options = [
    field("Files in hand", input("paths", "none"), "With commas between them"),
    field("Scope", input("scope", "the whole checkout"), "A folder to keep to"),
    field("Most tokens", input("max_tokens", "the default", { type: "number", min: 0, step: 250 })),
  ];
  const [main, chosen] = [h(".stack"), h(".flush.item.slot")];
  const forget = h("a.link.muted", "Forget the chosen finding");
  const hint = note("Choose it, to see why it was left out.");
  const aside = h("aside", panel("Expected another finding?", hint, picker(), chosen, forget));
  const page = h(
    ".page.stack",
    h("h1", "Try a task"),
    h("label.search.intent.row", icon("task"), intent),
    h(".split", options),
    h(".columns", main, aside),
  );

  function draw(reply, { intent = "", paths = "", why }) {
    const { explanation } = reply;
    const isAsked = intent.trim() || /[^\s,]/.test(paths);
    const candidate = why && explanation?.candidates.find((each) => each.id.startsWith(why));
    fill(chosen, candidate && verdict(candidate, explanation, isAsked));
    const advice =
      "See which findings it would get in full, which by topic, and what that costs. Trying counts as no delivery.";
    if (!isAsked) return h(".card", empty("task", "What would an agent be told?", advice));
    return answer(reply, Boolean(main.querySelector("details")?.open));
  }
  const load = view(main, askAsAgent, draw);
  const refresh = () => load(here().query);

  function show() {
    const { query } = here();
    showQuery(page);
    Object.assign(forget, { href: withQuery({ why: "" }), hidden: !query.why });
    if (!query.intent && !page.contains(document.activeElement)) intent.focus();
    return refresh();
  }
  document.title = "Try a task · learnd";
  return { element: h(".task.scroller", { tabindex: -1 }, page), show, refresh };
}

function askAsAgent({ intent = "", paths = "", scope = "", max_tokens, why }) {
  const typed = paths.split(",").map((path) => path.trim());
  return call("task", {
    intent,
    paths: typed.filter(Boolean),
    scope,
    max_tokens: Math.max(0, parseInt(max_tokens) || 0),
    explain_ids: why ? [why] : [],
  });
}

// A search box, and the findings that it suggests to explain.
function picker() {
  const suggestions = h(".slot");
  const input = h("input.grow", {
    type: "search",
    placeholder: "Search for a finding",
    "aria-label": "Finding to explain",
    oninput: () => suggest(input.value),
    onkeydown: ({ key }) => key === "Enter" && suggestions.querySelector("button")?.click(),
  });
  const suggestion = ({ id, topic, state }) => {
    const onclick = () => {
      input.value = "";
      suggest("");
      go(withQuery({ why: id }), { replace: true });
    };
    return h(`button.entry.row.tops.${state}`, { type: "button", onclick }, icon(state), topic);
  };
  const suggest = view(
    suggestions,
    async (text) => (text.trim() ? call("search", { text, page_size: SUGGESTIONS }) : null),
    (found) => found && (found.total ? found.matches.map(suggestion) : note("No finding matches.")),
  );
  return [h("label.search.row", icon("search"), input), suggestions];
}

function answer({ findings, more, held, text, explanation, source_labels }, isTextOpen) {
  const { candidates, characters, topic_floor, full_floor } = explanation;
  const given = new Set([...findings, ...more].map((each) => each.id));
  const passedOver = candidates.filter((each) => !given.has(each.id) && each.outcome !== "gone");
  const candidateOf = (id) => candidates.find((each) => each.id === id) ?? {};
  const row = ({ id, topic }, label, ...details) => {
    const title = h("span", h("b.topic", topic || id), " ", label);
    const head = h(".row.spread", title, score(candidateOf(id), explanation));
    return h("a.candidate.item.stack.tight", { href: findingAddress(id) }, head, details);
  };
  const inFull = (finding) => {
    const sources = h("small", h("code", source_labels[finding.id].join(", ")));
    const statement = h("p.statement", prose(finding.statement));
    return row(finding, null, statement, sources, words(candidateOf(finding.id)));
  };
  const named = (finding) => row(finding);
  const notGiven = (candidate) => row(candidate, outcome(candidate), note(candidate.reason));
  const cost = [
    figure(characters, "characters"),
    figure(findings.length, "in full"),
    figure(more.length, "by topic"),
    figure(held.length, "flagged as held"),
  ];
  const advice =
    "Silence costs nothing. If a finding should have come, choose it to see why, and give it a cue in these words.";
  const floors = `For this task, a finding needs ${topic_floor.toFixed(2)} to be named, and ${full_floor.toFixed(2)} to be given in full.`;
  const exact = h(
    ".item.row.tops",
    h("pre.grow", text || "(nothing)"),
    copyButton("Copy the text", text),
  );
  return [
    h(
      ".cost.figures.row.wrap",
      cost.map((each) => h("div", each)),
    ),
    given.size === 0 && h(".card", empty("search", "An agent would be given no finding", advice)),
    tier("Given in full", findings.map(inFull)),
    tier("Named by topic", more.map(named), "The agent can ask for any of these."),
    tier("Not given", passedOver.map(notGiven)),
    areScored(candidates) && note(floors),
    h(
      "details.card.exact",
      { open: isTextOpen },
      h("summary.item", h("b", "The exact text")),
      exact,
    ),
  ];
}

// Why one chosen finding was or was not given.
function verdict(candidate, explanation, isAsked) {
  const { id, topic, reason } = candidate;
  const result = h(".row.spread", outcome(candidate), score(candidate, explanation));
  return h(
    ".verdict.stack.tight",
    h("a.link", { href: findingAddress(id) }, h("b", topic || id)),
    isAsked ? [result, h("p", prose(reason)), words(candidate)] : h("p", "Now describe a task."),
  );
}

function tier(title, rows, hint) {
  if (!rows.length) return null;
  const heading = h("h2", title, " ", h("small", hint));
  return h("section.stack.tight", { "aria-label": title }, heading, h(".card", rows));
}

function outcome({ outcome: name }) {
  return h(`b.outcome.pill.${TONES[name] ?? ""}`, OUTCOMES[name] ?? name);
}

function words({ words: matched = [] }) {
  const marks = matched.map((word) => [" ", h("mark", word)]);
  return matched.length > 0 && note(`Matched ${count(matched.length, "word")}:`, marks);
}

// They are not where only files were asked about, or nothing matched.
function areScored(candidates) {
  return candidates.some((each) => each.score > 0);
}

function score({ score: value = 0, outcome: name }, { candidates, full_floor }) {
  if (!areScored(candidates)) return null;
  const size = Math.max(full_floor, ...candidates.map((each) => each.score ?? 0));
  const style = shares({ size, [name === "held" ? "held_size" : "current_size"]: value });
  return h("small.score.row", h("span.bar", { style }), value.toFixed(2));
}

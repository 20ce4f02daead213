// What can be done with a finding: the choices that its review says can succeed, and their writes.
//
// A write says what came of it, and gives the daemon's reply, or throws its refusal. One that asks
// first gives nothing if the answer is no.

import { address, findingAddress, go } from "./address.js";
import { h } from "./dom.js";
import { keepDraft } from "./editor.js";
import { prose } from "./format.js";
import { ask, badge, button, field, toast } from "./parts.js";
import { call } from "./server.js";

const OUTCOMES = {
  current: "Agents can be given it.",
  stale: "It is stale here.",
  conflict: "It is held in a conflict.",
};
const SAVED = { corrected: "Corrected", unchanged: "Nothing was changed in" };
const VERDICTS = {
  agree: { key: "a", label: "Agree", title: "Both are released, and agents are given one" },
  distinct: { key: "d", label: "Distinct", title: "Both are released and given" },
  contradict: { key: "n", label: "Contradict", title: "Both stay held until one is put right" },
};
const RELATED = { agree: "agrees with", distinct: "is distinct from", contradict: "contradicts" };

// A choice has a `key`, and either `run`, or a `write` that gives the daemon's reply. One without a
// `label` has no button.
export function repairs(review, correct) {
  const possible = (name) => review.actions[name].possible;
  return [
    possible("correct") && { key: "e", label: "Correct", run: () => correct(review) },
    possible("retire") && { key: "r", label: "Retire", write: () => retire(review) },
    possible("retract") && {
      key: "x",
      label: "Retract",
      kind: "quiet",
      write: () => retract(review),
    },
  ].filter(Boolean);
}

// Gives a `question` and `choices`. `rival` is one of the review's, if it has any.
export function whatCanBeDone(review, rival, { correct, skip }) {
  const { finding, actions } = review;
  const choices = repairs(review, correct);
  const toTask = () => go(address("/task", { why: finding.id }));
  const tryIt = { key: "t", label: "Try a task", kind: "quiet", run: toTask };

  if (rival) {
    const { verdicts = [], relation } = rival;
    const give = (name) => ({
      ...VERDICTS[name],
      write: () => resolve(review, rival.finding, name),
    });
    const turn = { key: "o", run: () => go(findingAddress(rival.finding.id), { replace: true }) };
    const question =
      relation === "may_disagree"
        ? "Do they say the same, different things, or the opposite?"
        : "Correct or retire the wrong one, or change the verdict.";
    return {
      question,
      choices: [...verdicts.map(give), turn, ...[...choices, tryIt].map(keyOnly)],
    };
  }
  if (finding.state === "retracted") return { choices: [] };
  if (finding.state === "retired" && actions.undo.possible) {
    return {
      choices: [{ key: "b", label: "Bring it back", write: () => undo(finding) }, ...choices],
    };
  }
  if (finding.state !== "stale" || finding.elsewhere) return { choices: [...choices, tryIt] };
  choices.push({ key: "j", label: "Skip", kind: "quiet", run: skip }, keyOnly(tryIt));
  if (!actions.confirm.possible) return { question: actions.confirm.why_not, choices };
  choices.unshift({ key: "c", label: "Confirm", kind: "primary", write: () => confirm(review) });
  return { question: "Is it still true of the code shown?", choices };
}

function keyOnly(choice) {
  return { ...choice, label: "" };
}

async function confirm({ finding, actions }) {
  const reply = await call("confirm", { id: finding.id, sources: actions.confirm.sources });
  return announce("Confirmed", finding, reply);
}

// With `sources`, it vouches for that code. Without, only the words in `edits` change.
export async function save({ finding }, edits) {
  const reply = await call("save", { id: finding.id, if_version: finding.version, ...edits });
  keepDraft(finding.id);
  // The notes on a conflict tell an agent what to call next. Here the pair is simply shown.
  const notes = reply.state === "conflict" ? [] : reply.notes;
  return announce(SAVED[reply.kind] ?? "Saved", finding, reply, [".", ...notes].join(" "));
}

async function resolve({ finding }, rival, verdict) {
  const reply = await call("resolve", { id: finding.id, other_id: rival.id, verdict });
  return announce("Noted that", finding, reply, ` ${RELATED[verdict]} “${rival.topic}”.`);
}

async function retire({ finding }) {
  const reason = h("input", {
    required: true,
    pattern: ".*\\S.*",
    maxlength: 300,
    autofocus: true,
  });
  const isMeant = await ask(
    "Retire this finding?",
    quotation(finding),
    h("p", "It is taken out of use, and nothing is erased. Anyone can bring it back."),
    field("Reason", reason),
    answers("Retire"),
  );
  if (!isMeant) return;
  const reply = await call("retire", { id: finding.id, reason: reason.value });
  return announce("Retired", finding, reply);
}

async function retract({ finding }) {
  const { erased, restored, kept } = await call("plan_retraction", { id: finding.id });
  const row = ({ topic, author, state }) =>
    h("li.row", badge(state), h("span", topic, " ", h("small", `by ${author}`)));
  const list = (title, findings) =>
    findings.length > 0 && h("section", h("h3", title), h("ul.stack.tight", findings.map(row)));
  const isMeant = await ask(
    "Retract this finding?",
    quotation(finding),
    h(
      "p",
      "Its text is erased for everyone, for good. Retiring it can be undone, and this cannot.",
    ),
    list("Erased with it", erased.slice(1)),
    list("Brought back", restored),
    list("Others’ findings that say the same stay", kept),
    answers("Retract for good", "problem"),
  );
  if (!isMeant) return;
  const reply = await call("retract", { id: finding.id });
  erased.forEach(({ id }) => keepDraft(id));
  return announce("Retracted", finding, { ...reply, event_ids: [] });
}

// Takes back the events of one write, or without them the finding's latest action.
async function undo({ id, topic }, event_ids) {
  const { undone, notes } = await call("undo", event_ids ? { event_ids } : { ids: [id] });
  const what = undone.length ? "Undone" : "There was nothing to undo";
  toast([`${what}: “${topic}”.`, ...notes].join(" "), "replaced");
  return { id };
}

function answers(yes, tone = "") {
  const close = ({ target }) => target.closest("dialog").close();
  const no = button("Keep it", close, { autofocus: true });
  return h("footer.row", no, h(`button.button.primary.${tone}`, { value: "yes" }, yes));
}

function quotation({ topic, statement }) {
  return h("blockquote.item", h("b", topic), h("p", prose(statement)));
}

function announce(what, finding, reply, rest = ".") {
  async function takeBack() {
    await undo(finding, reply.event_ids).catch(({ message }) => toast(message, "problem"));
    go(findingAddress(finding.id));
    dispatchEvent(new Event("written"));
  }
  const text = `${what} “${finding.topic}”${rest} ${OUTCOMES[reply.state] ?? ""}`;
  const offer =
    reply.event_ids.length > 0 && button("Undo", takeBack, { kind: "small", key: "Ctrl Z" });
  toast(text, reply.state, offer);
  return reply;
}

// What the bar under a finding asks and offers: those actions that its review says can succeed.

import { confirm, resolve, retire, retract, undo } from "./actions.js";
import { address, findingAddress, go } from "./address.js";

const VERDICTS = {
  agree: { key: "a", label: "Agree", title: "Both are released, and agents are given one" },
  distinct: { key: "d", label: "Distinct", title: "Both are released and given" },
  contradict: { key: "n", label: "Contradict", title: "Both stay held until one is put right" },
};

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

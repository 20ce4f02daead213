// The form that corrects a finding. Its draft holds only what was edited, and is kept in this tab
// until it is saved or discarded. So it can be taken up again over what others changed meanwhile.

import { h } from "./dom.js";
import { button, field } from "./parts.js";

const CATEGORIES = ["architecture", "convention", "decision"];

export const draftOf = (id) => JSON.parse(sessionStorage.getItem(id));

// Without `draft`, it forgets the finding's.
export function keepDraft(id, draft) {
  if (Object.keys(draft ?? {}).length) sessionStorage.setItem(id, JSON.stringify(draft));
  else sessionStorage.removeItem(id);
}

// `onSave` gets the edits, as `save` in actions.js takes them.
export function editor(review, { onSave, onClose }) {
  const { id, topic, statement, cues, category, scope, state } = review.finding;
  const rows = sourceRows(review);
  const hasLost = rows.some(({ isLost }) => isLost);
  const option = (each) => h("option", { selected: each === category }, each);
  const hint = "Tasks or symptoms that call for it, one a line";
  const legend = h(
    "legend",
    h("b", "Sources"),
    h("small", " Change a symbol to cite another in that file"),
  );
  const rarelyEdited = [
    h("fieldset.stack.tight", legend, rows.map(sourceRow)),
    field("Scope", h("input", { name: "scope", value: scope, required: true })),
    field("Category", h("select", { name: "category" }, CATEGORIES.map(option))),
  ];
  const buttons = [
    button("Save", null, { kind: "primary", key: "Ctrl ↵", type: "submit" }),
    button("Close", onClose, { kind: "quiet", key: "Esc" }),
    state === "stale" && h("small", "New words or sources vouch for the code below."),
  ];
  const form = h(
    "form.editor.card.panel.stack",
    { "aria-label": "Correction", onsubmit, oninput: () => keepDraft(id, draft()) },
    field("Topic", h("input", { name: "topic", value: topic, required: true })),
    field("Statement", h("textarea", { name: "statement", rows: 5, required: true }, statement)),
    field("Cues", h("textarea", { name: "cues", rows: 3 }, cues.join("\n")), hint),
    h(
      "details",
      { open: hasLost },
      h("summary.muted", "Sources, scope and category"),
      rarelyEdited,
    ),
    h(".row.wrap", buttons),
  );
  const controls = [...form.elements].filter((control) => control.name);
  const unedited = controls.map(valueOf);

  function draft() {
    const edited = controls.filter((control, index) => valueOf(control) !== unedited[index]);
    const values = Object.fromEntries(edited.map((control) => [control.name, valueOf(control)]));
    if (!("cues" in values)) return values;
    const typed = values.cues.split(/\s*\n\s*/).filter(Boolean);
    return { ...values, cues: typed, cuesBefore: cues };
  }

  function takeUp({ cues: typed = [], cuesBefore = [], ...values }) {
    const theirs = cues.filter((cue) => !cuesBefore.includes(cue));
    const mine = typed.filter((cue) => cues.includes(cue) || !cuesBefore.includes(cue));
    values.cues = [...new Set([...mine, ...theirs])].join("\n");
    for (const control of controls.filter(({ name }) => name in values)) {
      control[control.type === "checkbox" ? "checked" : "value"] = values[control.name];
    }
  }

  function onsubmit(event) {
    event.preventDefault();
    // The browser takes spaces for an answer to a required field.
    for (const control of controls.filter((each) => each.required))
      control.value = valueOf(control);
    if (!form.reportValidity()) return;
    const { topic, statement, category, cues, cuesBefore, ...onSources } = draft();
    const edits = Object.entries({ topic, statement, category, cues }).filter(([, value]) => value);
    // New words for a stale finding are about the code shown. A new cue says nothing of that code.
    const isRestated = state === "stale" && (topic || statement || (hasLost && !edits.length));
    if (isRestated || Object.keys(onSources).length) {
      const sources = rows.map((row) => chosenSource(row, form.elements)).filter(Boolean);
      edits.push(["sources", sources], ["scope", onSources.scope]);
    }
    onSave(Object.fromEntries(edits));
  }

  takeUp(draftOf(id) ?? {});
  return form;
}

function valueOf(control) {
  return control.type === "checkbox" ? control.checked : control.value.trim();
}

// The sources where they are today, and then those that are lost, whose files may be cited anew.
function sourceRows({ finding, sources, exhibits, actions }) {
  const lost = sources.flatMap(({ fate, exhibit = 0 }, index) => {
    const { path, digest, problem } = exhibits[exhibit];
    const source = { path, digest, symbol: finding.sources[index].symbol };
    return fate === "gone" || (problem && !digest) ? [{ source, isLost: true }] : [];
  });
  return [...actions.correct.sources.map((source) => ({ source })), ...lost].map((row, index) => ({
    ...row,
    name: `${index} ${row.source.path}`,
  }));
}

function sourceRow({ source: { path, symbol, search, digest }, name, isLost }) {
  const disabled = isLost && !digest;
  const keep = h("input", { type: "checkbox", name: `keep ${name}`, checked: !isLost, disabled });
  const narrowed = h("input", {
    name: `symbol ${name}`,
    value: symbol,
    placeholder: search ? `lines with “${search}”` : "the whole file",
    disabled: disabled || Boolean(search),
    "aria-label": `Symbol in ${path}`,
    spellcheck: "false",
    oninput: () => (keep.checked = true),
  });
  return h(".split", h("label.row", keep, h("code", path), isLost && h("small", "gone")), narrowed);
}

function chosenSource({ source, name }, controls) {
  if (!controls[`keep ${name}`].checked) return null;
  const symbol = valueOf(controls[`symbol ${name}`]);
  // Its deciding lines are in the symbol that it cited before.
  return symbol === (source.symbol ?? "") ? source : { ...source, symbol, lines: [] };
}

// Small pieces that several screens use.

import { findingAddress, go, here, isOpen, withQuery } from "./address.js";
import { fill, h, icon, refill } from "./dom.js";
import { baseName, capital, count, marked, number, prose, shellPath } from "./format.js";
import { loader } from "./server.js";

export const HOW_TO_START =
  "Agents record findings as they work. To start now, have yours read the code:";
const TOAST_MS = 4000;
const OFFER_MS = 20_000;
const HEADLINES = {
  no_token: "This tab needs the token",
  stopped: "learnd ui has stopped",
  not_found: "Nothing is at this address",
  not_a_checkout: "This checkout cannot be opened",
  unavailable: "learnd cannot answer",
};
let toastTimer;

// A `loader` that fills `element` with what `draw` makes of the result, or with the failure.
export function view(element, load, draw) {
  let drawn;
  function show(build, outcome, args) {
    // Drawing the same again would only take away the focus, or a click under way.
    const key = JSON.stringify([outcome, args]);
    if (key !== drawn) fill(element, build(outcome, ...args));
    drawn = key;
  }
  return loader(
    load,
    (result, ...args) => show(draw, result, args),
    (refusal) => show(failure, refusal, []),
  );
}

export function panel(title, ...children) {
  return h("section.card.panel.stack", h("h2", title), children);
}

export function note(...parts) {
  const setCode = (part) => (typeof part === "string" ? prose(part) : part);
  return h("p.muted", parts.map(setCode));
}

export function badge(state) {
  return h(`span.badge.pill.row.${state}`, icon(state), capital(state));
}

export function figure(value, ...label) {
  return [h("b", number(value)), h("span.row.tight.muted", label)];
}

// `key` is only shown: the screen binds it.
export function button(label, onclick, { kind = "", key = "", ...attributes } = {}) {
  const hint = key && h("kbd", { "aria-hidden": "true" }, key);
  return h(`button.button.row.${kind}`, { type: "button", onclick, ...attributes }, label, hint);
}

export function iconButton(name, title, onclick) {
  return button(icon(name), onclick, { kind: "quiet.small", title, "aria-label": title });
}

export function linkButton(label, href, kind = "") {
  return h(`a.button.row.${kind}`, { href }, label);
}

export function copyButton(label, text) {
  return iconButton("copy", label, async () => {
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  });
}

export function field(label, control, hint) {
  return h("label.stack.tight", h("span", h("b", label), " ", h("small", hint)), control);
}

// A field for one parameter of the address. Typing in it leads to the screen at `path`.
export function queryInput(path, name, attributes) {
  const oninput = ({ target }) => go(withQuery({ [name]: target.value }, path), { replace: true });
  return h("input.grow", { "data-query": name, spellcheck: "false", oninput, ...attributes });
}

export function showQuery(screen) {
  for (const input of screen.querySelectorAll("[data-query]")) {
    const value = here().query[input.dataset.query] ?? "";
    if (input.value !== value) input.value = value;
  }
}

// A select. One that was used with the pointer gives up the focus, so that single keys work again.
export function menu(label, onChoose) {
  let byPointer = false;
  return h("select.one-line.slot", {
    "aria-label": label,
    onpointerdown: () => (byPointer = true),
    onkeydown: () => (byPointer = false),
    onchange: ({ target }) => {
      if (byPointer) target.blur();
      onChoose(target.value);
    },
  });
}

// `options` are pairs of a value and a label. An open menu is disturbed only if they have changed.
export function setOptions(select, options, chosen) {
  const option = ([value, label]) => h("option", { value }, label);
  refill(select, options.map(option));
  if (select.value !== chosen) select.value = chosen;
  select.title = chosen;
}

export function survey(path) {
  return path ? `learnd survey ${shellPath(path)}` : "learnd survey";
}

// Something to copy and run. It is shown as it is, unless there is a `label`.
export function command(text, label = h("code", text)) {
  return h(".command.row.spread", label, copyButton(`Copy ${text}`, text));
}

// Fills a place where there is nothing to show. It should say what to do next.
export function empty(iconName, headline, advice, ...actions) {
  const words = [h("h2", headline), h("p", prose(advice))];
  return h(".empty.stack", icon(iconName), words, actions);
}

// Why nothing is held, given the counts by state.
export function whyNoneHeld({ current, elsewhere }) {
  const sentences = [
    current > 0 && `${count(current, "finding")} can be given to agents.`,
    elsewhere > 0 &&
      `${count(elsewhere, "finding")} will be given once another branch's code is here.`,
    "One that is held later will show by itself.",
  ];
  return sentences.filter(Boolean).join(" ");
}

export function failure({ code, message }) {
  const headline = HEADLINES[code] ?? "That did not work";
  return h(".problem", { role: "alert" }, empty("problem", headline, message));
}

// A boxed remark. `tone` is a state, or "problem".
export function callout(tone, words, ...actions) {
  const role = tone === "problem" && "alert";
  const content = h(".row.wrap.grow", h("p", words), actions);
  return h(`.callout.row.${tone}`, { role }, icon(tone), content);
}

// One with a button stays long enough for a second thought.
export function toast(text, tone = "current", offer = null) {
  const place = fill(document.getElementById("toast"), callout(tone, prose(text), offer));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(place), offer ? OFFER_MS : TOAST_MS + 30 * text.length);
}

// Shows a modal dialog. Resolves, once it is closed, to the value of the button that submitted it.
export async function ask(label, ...children) {
  const form = h("form.stack", { method: "dialog" }, h("h2", label), children);
  const dialog = h("dialog", { "aria-label": label, closedby: "any" }, form);
  document.body.append(dialog);
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve));
  dialog.remove();
  return dialog.returnValue;
}

// A finding in a list, from a search's match.
export function matchRow(match, stems) {
  const { id, state, topic, reason, excerpt, paths = [], author, given, missed } = match;
  const where = `${paths.map(baseName).join(", ")} · ${author}`;
  const uses = reason ? missed && `missed ${number(missed)}×` : given && `given ${number(given)}×`;
  const foot = reason
    ? h("small.why.two-lines", { title: reason }, reason)
    : h("small.one-line", marked(where, stems));
  return h(
    `a.match.item.row.tops.${state}`,
    { href: findingAddress(id), "data-id": id, "aria-current": isOpen(id) && "true" },
    h("span.row", { role: "img", "aria-label": state, title: capital(state) }, icon(state)),
    h(
      ".grow",
      h("b.topic", topic ? marked(topic, stems) : "Retracted finding"),
      h(".excerpt.muted.two-lines", marked(excerpt, stems)),
      h(".row.spread", foot, h("small.uses", uses)),
    ),
  );
}

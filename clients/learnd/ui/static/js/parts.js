// Small pieces that several screens use.

import { findingAddress } from "./address.js";
import { fill, h, refill } from "./dom.js";
import { baseName, capital, count, marked, number, prose, shellPath } from "./format.js";
import { icon } from "./icons.js";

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

export function badge(state) {
  return h(`span.badge.${state}`, icon(state), capital(state));
}

// `key` is only shown: the screen binds it.
export function button(label, onclick, { kind = "", key = "", ...attributes } = {}) {
  const hint = key && h("kbd", { "aria-hidden": "true" }, key);
  return h(`button.button.${kind}`, { type: "button", onclick, ...attributes }, label, hint);
}

export function iconButton(name, label, onclick) {
  return h(
    "button.icon-button",
    { type: "button", title: label, "aria-label": label, onclick },
    icon(name),
  );
}

// A select. One that was used with the pointer gives up the focus, so that single keys work again.
export function menu(label, onChoose) {
  let byPointer = false;
  const attributes = {
    "aria-label": label,
    onpointerdown: () => (byPointer = true),
    onkeydown: ({ key, target }) => (key === "Escape" ? target.blur() : (byPointer = false)),
    onchange: ({ target }) => {
      if (byPointer) target.blur();
      onChoose(target.value);
    },
  };
  return h("select", attributes);
}

// `options` are pairs of a value and a label. An open menu is disturbed only if they have changed.
export function setOptions(select, options, chosen) {
  refill(
    select,
    options.map(([value, label]) => h("option", { value }, label)),
  );
  if (select.value !== chosen) select.value = chosen;
  select.title = chosen;
}

export function copyButton(label, text) {
  return iconButton("copy", label, async () => {
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  });
}

export function survey(path) {
  return path ? `learnd survey ${shellPath(path)}` : "learnd survey";
}

export function command(text) {
  return h(".command", h("code", text), copyButton("Copy the command", text));
}

// Fills a place where there is nothing to show. It should say what to do next.
export function empty(iconName, headline, advice, ...actions) {
  const tone = ["current", "problem"].includes(iconName) ? iconName : "";
  return h(`.empty.${tone}`, icon(iconName), h("h2", headline), h("p", prose(advice)), actions);
}

// Why nothing is held, given the counts by state.
export function whyNoneHeld({ current, elsewhere }) {
  return [
    current > 0 && `${count(current, "finding")} can be given to agents.`,
    elsewhere > 0 &&
      `${count(elsewhere, "finding")} will be given once another branch's code is here.`,
    "One that is held later will show by itself.",
  ]
    .filter(Boolean)
    .join(" ");
}

export function failure(refusal) {
  const headline = HEADLINES[refusal.code] ?? "That did not work";
  const view = empty("problem", headline, refusal.message);
  view.setAttribute("role", "alert");
  return view;
}

// A boxed remark. `tone` is a state, or "problem".
export function callout(tone, ...children) {
  const role = tone === "problem" && "alert";
  return h(`.callout.${tone}`, { role }, icon(tone), h("", children));
}

// One with a button stays long enough for a second thought.
export function toast(text, tone = "current", offer = null) {
  const place = document.getElementById("toast");
  fill(place, h(`.toast.${tone}`, icon(tone), h("span", prose(text)), offer));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(place), offer ? OFFER_MS : TOAST_MS + 30 * text.length);
}

// Shows a modal dialog. Resolves, once it is closed, to the value of the button that submitted it.
export function ask(label, ...children) {
  const form = h("form", { method: "dialog" }, h("h2", label), children);
  const dialog = h("dialog", { "aria-label": label, closedby: "any" }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue);
    });
  });
}

// A finding in a list, from a search's match.
export function matchRow(match, stems) {
  const { id, state, topic, reason, excerpt, paths = [], author, given, missed } = match;
  const files = paths.map(baseName).join(", ");
  return h(
    `a.match.${state}`,
    { href: findingAddress(id), "data-id": id },
    h("span.state", { role: "img", "aria-label": state, title: capital(state) }, icon(state)),
    h("span.topic", topic ? marked(topic, stems) : "Retracted finding"),
    h("span.excerpt", marked(excerpt, stems)),
    reason
      ? h("span.why", { title: reason }, reason)
      : h("span.where", marked(`${files} · ${author}`, stems)),
    h(
      "span.uses",
      reason ? missed && `missed ${number(missed)}×` : given && `given ${number(given)}×`,
    ),
  );
}

// Small pieces that several screens use.

import { findingAddress } from "./address.js";
import { fill, h } from "./dom.js";
import { baseName, capital, count, marked, prose, shellPath } from "./format.js";
import { icon } from "./icons.js";

export const HOW_TO_START =
  "Agents record findings as they work. To start now, have yours read the code:";
const TOAST_MS = 4000;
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
  // The second click of a double click could land on the next finding, unread.
  const once = (event) => event.detail > 1 || onclick(event);
  const hint = key && h("kbd", { "aria-hidden": "true" }, key);
  return h(`button.button.${kind}`, { type: "button", onclick: once, ...attributes }, label, hint);
}

export function iconButton(name, label, onclick) {
  return h(
    "button.icon-button",
    { type: "button", title: label, "aria-label": label, onclick },
    icon(name),
  );
}

// A select. One that was used with the pointer gives up the focus, so that single keys work again.
export function menu(label, onChoose, options) {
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
  return h("select", attributes, options);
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

export function surveyCommand(path) {
  return h(".command", h("code", survey(path)), copyButton("Copy the command", survey(path)));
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

export function failure(refusal, onRetry) {
  const headline = HEADLINES[refusal.code] ?? "That did not work";
  const view = empty("problem", headline, refusal.message, onRetry && button("Try again", onRetry));
  view.setAttribute("role", "alert");
  return view;
}

// A boxed remark. `tone` is a state, or "problem".
export function callout(tone, ...children) {
  const role = tone === "problem" && "alert";
  return h(`.callout.${tone}`, { role }, icon(tone), h("", children));
}

export function toast(text, tone = "current") {
  const place = document.getElementById("toast");
  fill(place, h(`.toast.${tone}`, icon(tone), h("span", prose(text))));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(place), TOAST_MS + 30 * text.length);
}

// Shows a modal dialog. Resolves, once it is closed, to the value that it was closed with.
export function ask(label, build) {
  const dialog = h("dialog", { "aria-label": label, closedby: "any" });
  fill(
    dialog,
    h("h2", label),
    build((value = "") => dialog.close(value)),
  );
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
  const { id, state, topic, reason, excerpt, paths = [], author } = match;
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
  );
}

// Starts the page, shows the screen that the address names, and keeps it up to date.
//
// A screen has an `element`, `show()` for a new address, `refresh()`, and perhaps `keys`.

import { address, go, here, onAddress, scrollers } from "./address.js";
import { fill } from "./dom.js";
import { Findings } from "./findings.js";
import { Header, TABS } from "./header.js";
import { onKeys, showKeys } from "./keys.js";
import { Log } from "./log.js";
import { Overview } from "./overview.js";
import { enter } from "./server.js";
import { Task } from "./task.js";
import { restoreTheme } from "./theme.js";

const SCREENS = { overview: Overview, findings: Findings, task: Task, log: Log };
// New files, checkouts, cues and deliveries change no finding's state, so the daemon's stream would
// not tell of them. A tab in view asks again instead, resting this many times as long as that took.
const REST_RATIO = 5;
const SHORTEST_REST_MS = 1000;

const header = new Header();
const shown = { screen: null, checkout: null };

async function show() {
  const { screen, query } = here();
  const isOtherCheckout = query.checkout !== shown.checkout;
  if (isOtherCheckout || !(shown.screen instanceof SCREENS[screen])) {
    Object.assign(shown, { screen: new SCREENS[screen](), checkout: query.checkout });
    fill(document.querySelector("main"), shown.screen.element);
  }
  header.show();
  await shown.screen.show();
  if (isOtherCheckout) header.refresh();
  // So that Space and the arrows scroll.
  if (document.activeElement.matches("body, a")) scrollers().at(-1).focus();
}

function refresh() {
  return Promise.all([shown.screen.refresh(), header.refresh()]);
}

async function keepRefreshing() {
  const start = performance.now();
  if (!document.hidden) await refresh().catch(reportError);
  setTimeout(keepRefreshing, Math.max(SHORTEST_REST_MS, REST_RATIO * (performance.now() - start)));
}

function search() {
  if (here().screen !== "findings") go(address("/findings"));
  shown.screen.focusSearch();
}

const tabKeys = TABS.map(({ path, query }, index) => [index + 1, () => go(address(path, query))]);

restoreTheme();
await enter();
document.body.prepend(header.element);
onAddress(show);
// A new token comes from a new `learnd ui` on this port, opened in another tab or in this one.
addEventListener("storage", ({ key }) => key === "token" && location.reload());
addEventListener("hashchange", () => location.reload());
onKeys(() => ({
  ...Object.fromEntries(tabKeys),
  "/": search,
  "?": showKeys,
  "Ctrl-z": () => document.querySelector("#toast button")?.click(),
  ...shown.screen.keys,
}));
addEventListener("focus", refresh);
addEventListener("written", refresh);
await show();
setTimeout(keepRefreshing, SHORTEST_REST_MS);

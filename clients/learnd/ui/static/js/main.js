// Starts the page, shows the screen that the address names, and keeps it up to date.
//
// A screen has an `element`, `show()` for a new address, `refresh()`, and perhaps `keys()`.

import { address, focusScroller, go, here, onAddress } from "./address.js";
import { fill } from "./dom.js";
import { findingsScreen } from "./findings.js";
import { header, refreshHeader, restoreTheme, showTabs, TABS } from "./header.js";
import { onKeys, showKeys } from "./keys.js";
import { logScreen } from "./log.js";
import { overviewScreen } from "./overview.js";
import { enter } from "./server.js";
import { taskScreen } from "./task.js";

const SCREENS = {
  overview: overviewScreen,
  findings: findingsScreen,
  task: taskScreen,
  log: logScreen,
};
// New files, checkouts, cues and deliveries change no finding's state, so the daemon's stream would
// not tell of them. A tab in view asks again instead, resting this many times as long as that took.
const REST_RATIO = 5;
const SHORTEST_REST_MS = 1000;

const shown = { name: null, checkout: null, screen: null };

async function show() {
  const { screen: name, query } = here();
  const isOtherCheckout = query.checkout !== shown.checkout;
  if (isOtherCheckout || name !== shown.name) {
    Object.assign(shown, { name, checkout: query.checkout, screen: SCREENS[name]() });
    fill(document.querySelector("main"), shown.screen.element);
  }
  showTabs();
  await shown.screen.show();
  if (isOtherCheckout) refreshHeader();
  if (document.activeElement.matches("body, a")) focusScroller();
}

function refresh() {
  return Promise.all([shown.screen.refresh(), refreshHeader()]);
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
document.body.prepend(header);
onAddress(show);
// A new token comes from a new `learnd ui` on this port, opened in another tab or in this one.
addEventListener("storage", ({ key }) => key === "token" && location.reload());
addEventListener("hashchange", () => location.reload());
onKeys(() => ({
  ...Object.fromEntries(tabKeys),
  "/": search,
  "?": showKeys,
  Escape: focusScroller,
  "Ctrl-z": () => document.querySelector("#toast button")?.click(),
  ...shown.screen.keys?.(),
}));
addEventListener("focus", refresh);
addEventListener("written", refresh);
await show();
setTimeout(keepRefreshing, SHORTEST_REST_MS);

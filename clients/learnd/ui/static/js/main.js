// Starts the page, shows the screen that the address names, and passes changes of state on to it.
//
// A screen has an `element`, `show()` for a new address, `refresh(ids)` for findings that changed
// (null where any may have), and perhaps `keys`.

import { address, go, here, onAddress, scrollers } from "./address.js";
import { afterPaint, fill } from "./dom.js";
import { entered } from "./first.js";
import { Header, TABS } from "./header.js";
import { onKeys, showKeys } from "./keys.js";
import { failure } from "./parts.js";
import { follow, stopped } from "./server.js";
import { restoreTheme } from "./theme.js";

// Each is the module of that name. Only the one in the address is needed at first.
const SCREENS = ["overview", "findings", "task"];
// A branch switch changes hundreds of findings, over many messages.
const GATHER_MS = 150;
// New files, checkouts, cues and deliveries change no state, so the page also looks by itself: this
// often at most, and for no more than this share of the time.
const LOOK_MS = 3000;
const LOOKING_SHARE = 0.05;

const loading = {};
const header = new Header();
const shown = { screen: null, checkout: null, stopFollowing: () => {} };
const changed = { ids: [], timer: 0 };

// Resolves to the screen's class.
function loadScreen(name) {
  return (loading[name] ??= import(`./${name}.js`).then((module) => module.default));
}

async function show() {
  const { screen, query } = here();
  const Screen = await loadScreen(screen).catch(showStopped);
  if (!Screen || screen !== here().screen) return;
  const checkout = query.checkout ?? "";
  const isOtherCheckout = checkout !== shown.checkout;
  if (isOtherCheckout || !(shown.screen instanceof Screen)) {
    Object.assign(shown, { screen: new Screen(), checkout });
    fill(document.querySelector("main"), shown.screen.element);
  }
  header.show();
  await shown.screen.show();
  // So that Space and the arrows scroll.
  if (document.activeElement.matches("body, a")) scrollers().at(-1)?.focus();
  // What the screen needs comes first.
  if (isOtherCheckout) afterPaint(followCheckout);
}

function showStopped() {
  shown.screen = null;
  fill(
    document.querySelector("main"),
    failure(stopped(), () => location.reload()),
  );
}

async function followCheckout() {
  await Promise.allSettled(SCREENS.map(loadScreen));
  shown.stopFollowing();
  shown.stopFollowing = follow({ onChanges: gather, onLive: (live) => (header.live = live) });
  header.refresh();
}

function gather(ids) {
  changed.ids = ids && changed.ids?.concat(ids);
  changed.timer ||= setTimeout(() => {
    const all = changed.ids ?? null;
    Object.assign(changed, { ids: [], timer: 0 });
    refresh(all);
  }, GATHER_MS);
}

function refresh(ids) {
  return Promise.allSettled([shown.screen?.refresh(ids), header.refresh()]);
}

async function keepLooking() {
  const start = performance.now();
  if (!document.hidden) await refresh(null);
  setTimeout(keepLooking, Math.max(LOOK_MS, (performance.now() - start) / LOOKING_SHARE));
}

async function search() {
  if (here().screen !== "findings") go(address("/findings"));
  await Promise.allSettled([loadScreen("findings")]);
  shown.screen?.focusSearch?.();
}

const tabKeys = TABS.map(({ path, query }, index) => [index + 1, () => go(address(path, query))]);

restoreTheme();
await entered;
document.body.prepend(header.element);
onAddress(show);
// A new token comes from a new `learnd ui` on this port, opened in another tab or in this one.
addEventListener("storage", ({ key }) => key === "token" && location.reload());
addEventListener("hashchange", () => location.reload());
onKeys(() => ({
  ...Object.fromEntries(tabKeys),
  "/": search,
  "?": showKeys,
  ...shown.screen?.keys,
}));
// Someone who comes back from their editor may have made changes that altered no state.
addEventListener("focus", () => gather(null));
await show();
setTimeout(keepLooking, LOOK_MS);

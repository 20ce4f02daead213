// The bar at the top: the checkout, the screens, and whether the page is live.

import { address, go, here } from "./address.js";
import { fill, h, refill } from "./dom.js";
import { baseName, number } from "./format.js";
import { showKeys } from "./keys.js";
import { iconButton, menu, setOptions } from "./parts.js";
import { call, loader } from "./server.js";
import { switchTheme } from "./theme.js";

const HELD = ["held", "stale", "conflict"];
export const TABS = [
  { label: "Overview", path: "/" },
  { label: "Findings", path: "/findings" },
  { label: "Held", path: "/findings", query: { state: "held" } },
  { label: "Try a task", path: "/task" },
  { label: "Log", path: "/log" },
];

export class Header {
  #heldCount = h("span.count");
  #tabs = TABS.map(({ label }) => h("a", label, label === "Held" && this.#heldCount));
  #brand = h("a.brand", h("img", { src: "/static/icon.svg", alt: "" }), h("span", "learnd"));
  #checkouts = menu("Checkout", (root) => this.#switchTo(root));
  #live = h("span.live", { role: "status" });
  element = h(
    "header.top",
    this.#brand,
    h(".checkout", this.#checkouts),
    h("nav", { "aria-label": "Screens" }, this.#tabs),
    h(
      ".tools",
      this.#live,
      iconButton("keyboard", "Keyboard shortcuts", showKeys),
      iconButton("theme", "Switch theme", switchTheme),
    ),
  );

  // A failure is left for the screen to report, whose own calls fail the same way.
  refresh = loader(
    () => Promise.allSettled([call("checkouts"), call("search", { page_size: 1 })]),
    ([checkouts, found]) => {
      if (checkouts.value) this.#showCheckouts(checkouts.value);
      this.#showLive(Boolean(found.value));
      const held = found.value?.states.held;
      refill(this.#heldCount, held ? number(held) : "");
    },
  );

  show() {
    const { screen, query } = here();
    const onFindings = HELD.includes(query.state) ? 2 : 1;
    const active = { overview: 0, findings: onFindings, task: 3, log: 4 }[screen];
    this.#brand.href = address("/");
    this.#tabs.forEach((tab, index) => {
      tab.href = address(TABS[index].path, TABS[index].query);
      tab.ariaCurrent = index === active ? "page" : null;
    });
  }

  #showLive(isLive) {
    if (this.#live.dataset.live === String(isLive)) return;
    this.#live.dataset.live = isLive;
    this.#live.title = isLive
      ? "Edits show here by themselves."
      : "What is shown may be out of date.";
    fill(this.#live, isLive ? "Live" : "Not connected");
  }

  #showCheckouts({ checkouts }) {
    const shown = here().query.checkout ?? "";
    const roots = [...new Set([...checkouts.map((each) => each.root), shown])].sort();
    setOptions(
      this.#checkouts,
      roots.map((root) => [root, distinctName(root, roots)]),
      shown,
    );
  }

  // The screen stays, so that one finding or task can be compared between two branches.
  #switchTo(checkout) {
    go(address(location.pathname, { ...here().query, folder: "", checkout }));
  }
}

// As much of the end of a path as tells it from the others.
function distinctName(root, roots) {
  const names = root.split("/");
  const endings = names.map((_, index) => names.slice(-1 - index).join("/"));
  const isShared = (ending) =>
    roots.some((other) => other !== root && other.endsWith(`/${ending}`));
  return endings.find((ending) => !isShared(ending)) ?? baseName(root);
}

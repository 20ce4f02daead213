// The bar at the top: the checkout, the screens, whether the page is live, and the theme.

import { address, go, here, withQuery } from "./address.js";
import { h, refill } from "./dom.js";
import { number } from "./format.js";
import { showKeys } from "./keys.js";
import { iconButton, menu, setOptions } from "./parts.js";
import { call, loader } from "./server.js";

const HELD = ["held", "stale", "conflict"];
export const TABS = [
  { label: "Overview", path: "/" },
  { label: "Findings", path: "/findings" },
  { label: "Held", path: "/findings", query: { state: "held" } },
  { label: "Try a task", path: "/task" },
  { label: "Log", path: "/log" },
];

const heldCount = h("b.count.pill.stale.slot");
const tabs = TABS.map(({ label }) => h("a.row", label, label === "Held" && heldCount));
const logo = h("img", { src: "/static/icon.svg", alt: "", width: 20 });
const brand = h("a.brand.row", logo, h("b", "learnd"));
// The screen stays, so that one finding or task can be compared between two branches.
const checkoutMenu = menu("Checkout", (checkout) => go(withQuery({ folder: "", checkout })));
const connection = h("span.row", { role: "status" });
const tools = [
  iconButton("keyboard", "Keyboard shortcuts", showKeys),
  iconButton("theme", "Switch theme", switchTheme),
];

export const header = h(
  "header.top.row",
  brand,
  checkoutMenu,
  h("nav.row", { "aria-label": "Screens" }, tabs),
  h(".tools.row", connection, tools),
);

export function showTabs() {
  const { screen, query } = here();
  const onFindings = HELD.includes(query.state) ? 2 : 1;
  const active = { overview: 0, findings: onFindings, task: 3, log: 4 }[screen];
  brand.href = address("/");
  tabs.forEach((tab, index) => {
    tab.href = address(TABS[index].path, TABS[index].query);
    tab.ariaCurrent = index === active ? "page" : null;
  });
}

// A failure is left for the screen to report, whose own calls fail the same way.
export const refreshHeader = loader(
  () => Promise.allSettled([call("checkouts"), call("search", { page_size: 1 })]),
  ([{ value: known }, { value: found }]) => {
    if (known) showCheckouts(known.checkouts);
    const [tone, words] = found ? ["current", "Live"] : ["problem", "Not connected"];
    refill(connection, h(`span.live.pill.${tone}`, { "data-live": String(Boolean(found)) }, words));
    refill(heldCount, found?.states.held > 0 && number(found.states.held));
  },
);

function showCheckouts(checkouts) {
  const shown = here().query.checkout ?? "";
  const roots = [...new Set([...checkouts.map((each) => each.root), shown])].sort();
  const options = roots.map((root) => [root, distinctName(root, roots)]);
  setOptions(checkoutMenu, options, shown);
}

// As much of the end of a path as tells it from the others.
function distinctName(root, roots) {
  const names = root.split("/");
  const endings = names.map((_, index) => names.slice(-1 - index).join("/"));
  const others = roots.filter((other) => other !== root);
  return endings.find((ending) => !others.some((other) => other.endsWith(`/${ending}`)));
}

// The theme follows the system's until someone chooses the other.
export function restoreTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (document.documentElement.dataset.theme || system) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", other === system ? "" : other);
  restoreTheme();
}

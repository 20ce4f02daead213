// What is on screen is always in the address, so that it can be reloaded or opened in another tab.

let listener = () => {};

// The screen, the finding's id if any, and the query's parameters.
export function here() {
  const [, screen, id = ""] = location.pathname.split("/");
  const query = Object.fromEntries(new URLSearchParams(location.search));
  return { screen: screen || "overview", id, query };
}

// An address in the checkout that is shown, unless `query` names another.
export function address(path, query = {}) {
  const all = Object.entries({ checkout: here().query.checkout, ...query });
  const search = new URLSearchParams(all.filter(([, value]) => value)).toString();
  return search ? `${path}?${search.replaceAll("%2F", "/")}` : path;
}

// The address as it is, but for `query`, and perhaps on another path.
export function withQuery(query, path = location.pathname) {
  return address(path, { ...here().query, ...query });
}

export function isOpen(id) {
  const open = here().id;
  return Boolean(open) && id.startsWith(open);
}

// From the list of findings, its search and filters are kept.
export function findingAddress(id) {
  const { screen, query } = here();
  return address(id ? `/findings/${id}` : "/findings", screen === "findings" ? query : {});
}

// `replace` is for steps that the Back button should not stop at, such as each typed letter.
export function go(to, { replace = false } = {}) {
  const scrolled = scrollers().map((each) => each.scrollTop);
  if (!replace) history.replaceState(scrolled, "");
  history[replace ? "replaceState" : "pushState"](null, "", to);
  listener();
}

// Gives the keyboard to the last part in view that scrolls, so that Space and the arrows move it.
export function focusScroller() {
  document.activeElement.blur();
  const inView = scrollers().filter((each) => each.checkVisibility());
  inView.at(-1)?.focus();
}

function scrollers() {
  return [...document.querySelectorAll(".scroller")];
}

// `show` resolves once the screen is drawn.
export function onAddress(show) {
  listener = show;
  addEventListener("popstate", async ({ state: scrolled }) => {
    await show();
    scrolled?.forEach((top, index) => scrollers()[index]?.scrollTo({ top }));
  });
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='/']");
    const plain = !(event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
    if (link && plain) {
      event.preventDefault();
      go(link.href, { replace: link.href === location.href });
    }
  });
}

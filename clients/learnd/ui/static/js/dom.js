// Builds elements. Strings only ever become text nodes, so nobody's text can be markup.

// Line icons, on a grid of 16. Each state has a shape of its own, so colour is never the only sign.
const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5";
const PATHS = {
  current: `${RING}M5.5 8.2l1.8 1.8l3.3-3.7`,
  stale: `${RING}M6.5 5.75v4.5M9.5 5.75v4.5`,
  conflict: "M8 1.5L14.5 8L8 14.5L1.5 8zM8 5.25v3.25M8 10.75v.01",
  replaced: `${RING}M5.25 8h5.5M8.5 5.75L10.75 8L8.5 10.25`,
  retired: "M2 3h12v3H2zM3 6v7h10V6M6.5 8.75h3",
  retracted: `${RING}M3.7 12.3l8.6-8.6`,
  problem: `${RING}M8 4.75v3.75M8 11v.01`,
  search: "M7 2.25a4.75 4.75 0 1 0 0 9.5a4.75 4.75 0 0 0 0-9.5M10.5 10.5l3.25 3.25",
  file: "M3.5 1.75h5.5l3.5 3.5v9h-9zM9 1.75v3.5h3.5",
  missing: "M3.5 1.75h5.5l3.5 3.5v9h-9zM6 7.5l4 4M10 7.5l-4 4",
  folder: "M1.75 3.25h4.5l1.5 1.75h6.5v7.75h-12.5z",
  rest: "M3.5 8h.01M8 8h.01M12.5 8h.01",
  elsewhere: "M4.5 2v12M11.5 3.5v1.5c0 3-7 2-7 5.5",
  task: "M4.5 2.75L13 8l-8.5 5.25z",
  back: "M9.75 3.25L5 8l4.75 4.75",
  unfold: "M5 6l3-3l3 3M5 10l3 3l3-3",
  copy: "M5.75 5.75h8v8h-8zM10.25 3.5V2.25h-8v8H3.5",
  draft: "M10.5 2.5l3 3l-8 8h-3v-3z",
  theme: `${RING}v12.5M8 5.5l2.8-2.8M8 9l4.9-4.9M8 12.5l6-6`,
  keyboard: "M1.5 3.75h13v8.5h-13zM4.5 6.5h.01M8 6.5h.01M11.5 6.5h.01M5 9.5h6",
};

// h("a.row.selected", {href, onclick}, ...children). Attributes and children that are false, null
// or undefined are left out, and lists of children are flattened.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") style(element, value);
    else if (isGiven(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("icon");
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (isGiven(child) && child !== "") element.append(child);
  }
  return element;
}

// As `fill`, unless the result would look the same: that would only take away the focus, an open
// menu or a click under way. The old listeners then stay.
export function refill(element, ...children) {
  const fresh = fill(element.cloneNode(), children);
  if (!fresh.isEqualNode(element)) fill(element, [...fresh.childNodes]);
}

// The content security policy forbids a style attribute, but not this.
function style(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
}

// A tab that is not in view paints nothing, and so waits until it is.
export function afterPaint(callback) {
  requestAnimationFrame(() => setTimeout(callback));
}

function isGiven(value) {
  return value !== false && value !== null && value !== undefined;
}

// Builds elements. Strings only ever become text nodes, so nobody's text can be markup.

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

// Build elements. A string only ever becomes a text node or an attribute's value.

export const byId = (id) => document.getElementById(id);

/** `element("a.button", { href, onclick }, "Open")`. Null and false values are skipped. */
export function element(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (isGiven(value)) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(isGiven));
  return node;
}

const isGiven = (value) => value !== null && value !== undefined && value !== false;

export const withKey = (container, key) =>
  container.querySelector(`[data-key="${CSS.escape(key)}"]`);

/** Fill `container`. If it held the focus, that goes to the element with the same `data-key`. */
export function redraw(container, ...children) {
  const focused = container.contains(document.activeElement) && document.activeElement;
  fill(container, children);
  if (!focused || focused === container) return;
  const successor = focused.dataset.key && withKey(container, focused.dataset.key);
  (successor || container).focus({ preventScroll: true });
}

/** Fill `container`, but leave in place those of `nodes` that it already holds in this order. */
export function arrange(container, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...container.children]) if (!wanted.has(child)) child.remove();
  let next = container.firstElementChild;
  for (const node of nodes) {
    if (node === next) next = node.nextElementSibling;
    else container.insertBefore(node, next);
  }
}

export function onSubmit(form, handle) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    handle(form.elements);
  });
  return form;
}

/** Tell a screen reader of something that happened away from the focus. */
export function announce(text) {
  byId("announcer").textContent = text;
}

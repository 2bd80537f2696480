// The few things that every panel does to the page.

/** The element with an id, which must be of a class. */
export function find<T extends Element>(id: string, kind: new () => T): T {
  const element = document.getElementById(id);
  if (element instanceof kind) return element;
  throw new Error(`The page has no ${kind.name} with the id ${id}.`);
}

/** Sets an element's text. Text that is already there is left, so that a screen reader does not repeat it. */
export function write(id: string, text: string): void {
  const element = find(id, HTMLElement);
  if (element.textContent !== text) element.textContent = text;
}

/** A new HTML element. Children that are strings become text, never markup. */
export function html<Name extends keyof HTMLElementTagNameMap>(name: Name, ...children: (Node | string)[]) {
  const element = document.createElement(name);
  element.append(...children);
  return element;
}

/** The same for SVG. */
export function svg(
  name: string,
  attributes: Record<string, string | number>,
  ...children: (Node | string)[]
): SVGElement {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, `${value}`);
  element.append(...children);
  return element;
}

/** Handles the presses of a button that toggles. A double click is one press, or it would undo itself. */
export function onPress(button: HTMLButtonElement, handle: () => void): void {
  button.onclick = ({ detail: clicks }) => clicks <= 1 && handle();
}

/** Calls `draw` when an element gets another width. Figures are drawn in pixels, so that their text never shrinks. */
export function onResize(element: Element, draw: () => void): void {
  let width = element.clientWidth;
  new ResizeObserver(() => {
    if (element.clientWidth !== width) requestAnimationFrame(draw);
    width = element.clientWidth;
  }).observe(element);
}

// Builds elements. Every string becomes a text node, never markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {string | Record<string, unknown>} Props A string is the class. */

/**
 * Spells out the characters that hide or reorder text, such as a bidi override.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (c) => `\\u{${c.codePointAt(0)?.toString(16).toUpperCase()}}`);
}

/** @param {(Child | Child[])[]} children */
export function toNodes(children) {
  return children.flat().flatMap((child) => {
    if (!child) return [];
    return typeof child === "string" ? document.createTextNode(visible(child)) : child;
  });
}

/**
 * @template {HTMLElement | SVGElement} T
 * @param {T} element
 * @param {Props} props
 * @param {(Child | Child[])[]} children
 */
function build(element, props, children) {
  for (const [name, value] of Object.entries(typeof props === "string" ? { class: props || null } : props)) {
    if (value === false || value === null || value === undefined) continue;
    if (typeof value === "function") Object.assign(element, { [name]: value });
    // The content security policy refuses the attribute, and allows the property.
    else if (name === "style") element.style.cssText = String(value);
    else if (name === "title" || name === "aria-label") element.setAttribute(name, visible(String(value)));
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...toNodes(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Props} [props]
 * @param {(Child | Child[])[]} children
 */
export function h(tag, props = {}, ...children) {
  return build(document.createElement(tag), props, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Props} props
 * @param {(Child | Child[])[]} children
 */
export function svg(tag, props, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children);
}

/**
 * Someone else's text, isolated so that its direction cannot move its neighbours.
 * @param {string | undefined} text
 * @param {string} [className]
 */
export function foreign(text, className) {
  return text ? h("bdi", { dir: "ltr", class: className, title: text.length > 24 && text }, text) : null;
}

/**
 * A form that stays on the page.
 * @param {Props} props
 * @param {() => void} submit
 * @param {(Child | Child[])[]} children
 */
export function form(props, submit, ...children) {
  const element = h("form", props, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  return element;
}

// What this browser remembers. Where storage is refused, it lasts as long as the page.

/** @type {Map<string, string>} */
const unsaved = new Map();

/** @param {string} name */
export function recall(name) {
  try {
    return unsaved.get(name) ?? localStorage.getItem(`stickler.${name}`) ?? "";
  } catch {
    return "";
  }
}

/**
 * @param {string} name
 * @param {string} value
 */
export function remember(name, value) {
  try {
    localStorage.setItem(`stickler.${name}`, value);
  } catch {
    unsaved.set(name, value);
  }
}

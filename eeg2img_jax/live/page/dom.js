// Names from streams and folders only ever become text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

export function setText(id, text) {
  Object.assign(byId(id), { textContent: text, hidden: !text });
}

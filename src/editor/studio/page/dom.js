// Makes elements. A string always becomes text and never markup, as names come from data and configs.

export const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null && value !== undefined && value !== false) {
      node.setAttribute(name, value === true ? "" : value);
    }
  }
  node.append(...children.filter((child) => child !== null));
  return node;
}

export function element(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function shape(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** The children of a `dl`, from pairs of texts. */
export function terms(pairs) {
  return pairs.map(([term, text]) => element("div", {}, element("dt", {}, term), element("dd", {}, text)));
}

/** Gives `parent` so many children. Those that it has stay, and so keep the focus and the pointer. */
export function resize(parent, count, make) {
  while (parent.children.length > count) {
    parent.lastElementChild.remove();
  }
  while (parent.children.length < count) {
    parent.append(make());
  }
  return [...parent.children];
}

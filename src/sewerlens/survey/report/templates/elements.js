// Builds elements and wording. Text only ever goes in as text nodes.
const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child != null));
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const spoken = (label) => label.replaceAll("_", " ");
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function timeText(seconds) {
  if (seconds == null) return "";
  const text = new Date(seconds * 1000).toISOString().slice(11, 19);
  return text.replace(/^00:0?|^0/, "");
}

function clockText({ clock_from, clock_to }) {
  return [clock_from, clock_to].filter((hour) => hour != null).join(" to ");
}

// Text that has not changed is left alone, so that a selection or a screen reader keeps its place.
function setText(node, text) {
  if (node.textContent !== String(text ?? "")) node.textContent = text ?? "";
}

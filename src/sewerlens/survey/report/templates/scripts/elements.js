// Builds elements. Text only ever goes in as text nodes.
const byId = (id) => document.getElementById(id);

function html(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child != null));
  return node;
}

// Text that has not changed is left alone, so that a selection or a screen reader keeps its place.
function setText(node, text) {
  if (node.textContent !== String(text ?? "")) node.textContent = text ?? "";
}

function fillTexts(node, texts) {
  for (const slot of node.querySelectorAll("[data-text]")) setText(slot, texts[slot.dataset.text]);
}

const copyOf = (templateId) => byId(templateId).content.firstElementChild.cloneNode(true);
const spoken = (label) => label.replaceAll("_", " ");
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const joined = (separator, ...parts) => parts.filter((part) => part || part === 0).join(separator);
const clockText = ({ clock_from, clock_to }) => joined(" to ", clock_from, clock_to);

function timeText(seconds) {
  if (seconds == null) return "";
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const two = (number) => String(number).padStart(2, "0");
  return hours ? `${hours}:${two(minutes)}:${two(rest)}` : `${minutes}:${two(rest)}`;
}

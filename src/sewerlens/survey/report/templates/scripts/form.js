// The fields of the observation in hand. What is typed is stored only if it can mean one thing.
const form = byId("fields");
const inputs = [...form.querySelectorAll("[name]")];
const labelInput = form.elements.label;
const shownValues = new Map();
let pickedChoice = null;
let afterLabel = null;
let options = [];

const typedIn = (input) => (input.type === "checkbox" ? input.checked : input.value);
const isReversed = ({ distance, end_distance }) => distance != null && end_distance != null && end_distance < distance;
const isDirty = (input) => shownValues.has(input) && typedIn(input) !== shownValues.get(input);

class Refusal extends Error {
  constructor(field, message) {
    super(message);
    this.field = field;
  }
}

function parseNumber(field, text, unit) {
  const digits = (unit && text.endsWith(unit) ? text.slice(0, -unit.length).trim() : text).replace("\u2212", "-");
  if (/^-?[1-9]\d{0,2},\d{3}$/.test(digits)) throw new Refusal(field, `${digits} could be two numbers. Write ${digits.replace(",", ".")} or ${digits.replace(",", "")}.`);
  if (!/^-?(\d{1,9}([.,]\d*)?|[.,]\d+)$/.test(digits)) throw new Refusal(field, `\u201c${text}\u201d is not a number${unit ? ` of ${unit}` : ""}.`);
  return Number(digits.replace(",", "."));
}

function parsed(input, observation) {
  const field = input.name;
  if (input.type === "checkbox") return input.checked || null;
  const text = input.value.trim();
  if (!text) return null;
  if (field.endsWith("distance")) return parseNumber(field, text, report.unit);
  if (field.startsWith("quantity")) {
    const unit = detailsTaken(observation)[field]?.unit;
    const amount = parseNumber(field, text, unit);
    if (amount < 0 || (unit === "%" && amount > 100)) throw new Refusal(field, `Give ${unit === "%" ? "0 to 100" : "0 or more"}.`);
    return amount;
  }
  if (field.startsWith("clock") && !/^(0?[1-9]|1[0-2])$/.test(text)) throw new Refusal(field, "Give a whole hour from 1 to 12.");
  return field.startsWith("clock") || field === "pacp_grade" ? Number(text) : text;
}

function typedChanges(observation) {
  const changes = {};
  for (const input of inputs.filter((input) => isDirty(input) && input !== labelInput)) changes[input.name] = parsed(input, observation);
  if (pickedChoice || isDirty(labelInput)) {
    const choice = pickedChoice ?? matchingChoices(labelInput.value).find((match) => match.isExact)?.choice;
    if (!choice) throw new Refusal("label", "Choose a label from the list.");
    Object.assign(changes, relabelling(observation, choice));
  }
  const next = { ...observation, ...changes };
  const pairs = [["distance", "end_distance", "A stretch needs its start too."], ["clock_from", "clock_to", "Give the first hour too."]];
  for (const [start, end, lack] of pairs.filter((pair) => pair.some((field) => field in changes))) {
    if (next[end] != null && next[start] == null) throw new Refusal(start, lack);
    // Along a counter that runs down, the model's own stretch ends at a lower figure.
    if (end === "end_distance" && isReversed(next) && !isReversed(observation)) throw new Refusal(end in changes ? end : start, "A stretch cannot end before it starts.");
  }
  if ("char_1" in changes) {
    const [before, after] = [observation, next].map(detailsTaken);
    for (const field of ["char_2", "quantity_1", "quantity_2"]) if (!same(before[field], after[field])) changes[field] = null;
  }
  return changes;
}

function showRefusal(refusal) {
  byId("refusal").hidden = !refusal;
  setText(byId("refusal").firstElementChild, refusal?.message);
  for (const input of inputs) input.setAttribute("aria-invalid", input.name === refusal?.field);
}

// False if something typed cannot be stored. It then stays in its field, with the reason.
function commitForm() {
  if (!subject() || !(pickedChoice || inputs.some(isDirty))) return true;
  try {
    const changes = typedChanges(subject());
    resetForm();
    change(changes);
    return true;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    showRefusal(error);
    return false;
  }
}

function resetForm() {
  shownValues.clear();
  pickedChoice = null;
  byId("label-options").hidden = true;
  showRefusal(null);
}

function paintDetail(input, taken, observation) {
  const value = observation[input.name];
  const row = input.closest("label");
  row.hidden = !taken && value == null;
  if (input.tagName === "INPUT") {
    row.title = taken ? joined(", ", taken.name, taken.unit) : report.fields[input.name];
    row.dataset.unit = taken?.unit ?? "";
    return setText(row.firstElementChild, row.title);
  }
  const meanings = Object.entries({ ...(value && { [value]: "not in the list" }), ...taken });
  const implied = input.name === "char_1" && impliedBy(observation);
  const blank = implied ? `(${implied}  ${taken[implied]})` : "";
  if (input.dataset.meanings === blank + meanings) return;
  input.dataset.meanings = blank + meanings;
  input.replaceChildren(new Option(blank, ""), ...meanings.map(([letter, meaning]) => new Option(`${letter}  ${meaning}`, letter)));
}

function paintForm() {
  const observation = subject();
  form.hidden = !observation;
  if (!observation) return;
  for (const [field, taken] of Object.entries(detailsTaken(observation))) paintDetail(form.elements[field], taken, observation);
  for (const input of inputs.filter((input) => !isDirty(input))) {
    const value = observation[input.name];
    if (input.type === "checkbox") input.checked = Boolean(value);
    else input.value = input === labelInput ? (observation.kind === "unusual" ? "" : spoken(value ?? "")) : (value ?? "");
    shownValues.set(input, typedIn(input));
  }
  setText(byId("code"), observation.code ?? choiceOf(observation.label ?? "").code);
}

function highlight(index) {
  options.forEach(({ node }, position) => node.setAttribute("aria-selected", position === index));
  labelInput.setAttribute("aria-activedescendant", options[index]?.node.id ?? "");
  options[index]?.node.scrollIntoView({ block: "nearest" });
}

const highlighted = () => options.findIndex(({ node }) => node.getAttribute("aria-selected") === "true");

// A new label becomes a new class to train, so it is never what Enter takes unasked.
function showOptions() {
  const text = isDirty(labelInput) ? labelInput.value.trim() : "";
  const matches = matchingChoices(text);
  const fresh = text && !matches.some((match) => match.isExact) ? [{ choice: newChoice(text), synonym: "a new label of your own" }] : [];
  options = [...matches, ...fresh].map(({ choice, synonym }, index) => {
    const aside = synonym && spelling(synonym) !== spelling(choice.title) ? synonym : "";
    const node = html("li", { role: "option", id: `option-${index}`, onclick: () => pick(choice) },
      html("b", {}, choice.code ?? ""), choice.title, html("small", {}, aside));
    return { choice, node };
  });
  byId("label-options").replaceChildren(...options.map(({ node }) => node));
  byId("label-options").hidden = false;
  highlight(text && matches.length ? 0 : -1);
}

function pick(choice) {
  pickedChoice = choice;
  if (commitForm()) leaveField({ picked: true });
}

labelInput.onfocus = () => (labelInput.select(), showOptions());
labelInput.oninput = () => ((pickedChoice = null), showOptions());
labelInput.onblur = () => ((byId("label-options").hidden = true), (afterLabel = null));
byId("label-options").onmousedown = (event) => event.preventDefault();
labelInput.onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) highlight(within(highlighted() + step, 0, options.length - 1));
  else if (event.key === "Enter" && options[highlighted()]) pick(options[highlighted()].choice);
  else return;
  event.preventDefault();
  event.stopPropagation();
};
form.onchange = commitForm;
form.onsubmit = (event) => event.preventDefault();

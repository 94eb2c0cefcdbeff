// Where reviewers disagree: each side's value and name, and a button that settles it that way.
function valueText(field, value) {
  if (field === "verdict") return value ?? "not reviewed";
  if (field === "complete") return value ? "wholly boxed" : "not wholly boxed";
  if (field === "box" && value) return `box at ${value.map(Math.round).join(", ")}`;
  return value == null ? "empty" : field === "label" ? spoken(value) : value === true ? "yes" : String(value);
}

function conflictSides(disputed, field) {
  const sides = opinionsOn(disputed, field).map((side) => ({ ...side, text: valueText(field, side.value) }));
  if (field !== "verdict" || sides.some((side) => !same(side.value, sides[0].value))) return sides;
  return [...sides, { ...sidesOf(disputed, "label").at(-1), value: "accepted", text: `accepted as ${spoken(disputed.label)}` }];
}

function conflictPanel(disputed, field) {
  const topic = { verdict: "whether it stands", complete: disputed.key && `the picture at ${pictureText(disputed.key)}` }[field];
  const buttons = conflictSides(disputed, field).map(({ value, text, reviewer, time }) => {
    const onclick = (event) => clicked(event, () => settle(disputed, field, value));
    const onpointerenter = () => field === "box" && viewer.key === disputed.frame && paintBox(byId("box"), value, report.pictures[viewer.key].size);
    const who = joined(", ", reviewer || "no name", time?.slice(0, 10));
    return html("button", { onclick, onpointerenter, onpointerleave: paintViewer }, html("b", {}, text), html("small", {}, who));
  });
  const look = disputed.key && html("button", { onclick: () => (showPicture(disputed.key), paint()) }, "Show it");
  return html("div", { class: "conflict" }, html("p", {}, `Reviewers disagree on ${topic ?? `the ${report.fields[field].toLowerCase()}`}. Keep:`), buttons, look);
}

function settle({ id, key }, field, value) {
  const disputed = key ? { ...pictureOf(key), key } : observations.get(id);
  const isRelabelling = field === "label" && !disputed.conflicts.includes("code");
  decide([[disputed, isRelabelling ? relabelling(disputed, choiceOf(value)) : { [field]: value }]]);
  paint();
}

const disputedPictures = () =>
  pictureKeys
    .filter((key) => report.pictures[key].conflicts.length || pictureDecisions.has(key))
    .map((key) => ({ ...pictureOf(key), key }))
    .filter((picture) => picture.conflicts.length);

function paintConflicts() {
  const disputed = [...(subject()?.review === "conflict" ? [subject()] : []), ...disputedPictures()];
  byId("conflicts").replaceChildren(...disputed.flatMap((matter) => matter.conflicts.map((field) => conflictPanel(matter, field))));
}

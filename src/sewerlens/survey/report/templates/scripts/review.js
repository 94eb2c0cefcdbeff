// What the reviewer can do, one observation at a time.
// The camera sees about this far, so a defect further from a picture is not in it.
const IN_VIEW = report.unit === "ft" ? 6 : 2;
let currentId = null;
let addition = null;
let adding = false;

const isAdding = () => adding;
const subject = () => (adding ? addition : observations.get(currentId));
const named = (observation) => `No. ${observation.number}, ${spoken(observation.label)}`;
const tell = (text) => setText(byId("told"), text);
const countSubjects = (decisions) => new Set(decisions.map((decision) => decision.observation ?? decision.picture)).size;

function open(id) {
  [currentId, adding, viewer.isDrawing] = [id, false, false];
  resetForm();
  showPicture(subject() ? subject().frame : pictureKeys[0]);
  zoomTo(1);
}

function step(by) {
  if (adding || !observations.size) return stepPicture(by);
  const ids = listedIds.filter((id) => observations.has(id) || id === currentId);
  const next = ids[ids.indexOf(currentId) + by];
  if (next) open(next);
}

function moveOn() {
  const at = listedIds.indexOf(currentId);
  const next = [...listedIds.slice(at + 1), ...listedIds.slice(0, Math.max(at, 0))].find((id) => observations.has(id) && isWaiting(observations.get(id)));
  if (next) open(next);
}

function focusField(name) {
  const input = name ? form.elements[name] : form.querySelector("#details label:not([hidden]) [name]");
  input.focus();
  input.select?.();
}

function leaveField({ picked = false } = {}) {
  const next = picked && afterLabel;
  document.activeElement.blur();
  if (next) act(next);
}

function change(values) {
  if (adding) {
    Object.assign(addition, values);
    if ("distance" in values) placeByDistance();
  } else {
    decide([[subject(), values]]);
    tell(`${named(subject())}: changed.`);
  }
  paint();
}

function judge(verdict, { choice = null, group = false } = {}) {
  const observation = subject();
  if (!observation || (adding && verdict !== "accepted")) return;
  const values = choice ? relabelling(observation, choice) : {};
  if (verdict === "accepted" && !choice && (observation.kind === "unusual" || !observation.label)) {
    afterLabel = () => judge(verdict, { group });
    tell("Name it first.");
    return focusField("label");
  }
  if (adding) return finishAddition(values);
  const others = group ? lookAlikes(observation).filter((other) => other !== observation && other.review == null) : [];
  const like = (other) => (verdict === "accepted" && other.label !== observation.label ? relabelling(other, choiceOf(observation.label)) : {});
  decide([[observation, { ...values, verdict }], ...others.map((other) => [other, { ...like(other), verdict }])]);
  tell(`${named(subject())}${others.length ? `, and ${others.length} like it` : ""}: ${verdict ?? "not reviewed"}.`);
  if (verdict) moveOn();
}

function takeBack() {
  const first = undo();
  if (!first) return tell("Nothing to undo.");
  if (first.picture) showPicture(first.picture);
  else open(observations.has(first.observation) ? first.observation : nearestListed());
  tell(subject() && subject().id === first.observation ? `${named(subject())}: undone.` : "Undone.");
}

const nearestListed = () => (observations.has(currentId) ? currentId : listedIds.findLast((id) => observations.has(id)));

function deleteAddition() {
  const observation = subject();
  if (adding || !observation || !isAddition(observation)) return;
  decide([[observation, { verdict: "deleted" }]]);
  open(nearestListed());
  tell(`${named(observation)}: deleted.`);
}

function placeAddition(key) {
  const picture = report.pictures[key];
  Object.assign(addition, { frame: key, start_time: picture?.time ?? null });
  if (picture?.time != null) addition.run = runAt(picture.time);
  if (!addition.hasOwnDistance) addition.distance = picture?.distance ?? null;
}

// Time, picture and distance must agree, so a defect with no box goes to the picture that shows it.
function placeByDistance() {
  addition.hasOwnDistance = addition.distance != null;
  const apart = (key) => Math.abs((report.pictures[key]?.distance ?? Infinity) - addition.distance);
  const isUnmeasured = report.pictures[addition.frame]?.distance === null;
  if (addition.box || !addition.hasOwnDistance || isUnmeasured || apart(addition.frame) <= IN_VIEW) return;
  const inRun = pictureKeys.filter((key) => runAt(report.pictures[key].time) === addition.run);
  const [nearest = null] = inRun.filter((key) => apart(key) <= IN_VIEW).sort((a, b) => apart(a) - apart(b));
  placeAddition(nearest);
  showPicture(nearest);
}

// An addition that was left half done is taken up again.
function startAddition() {
  if (!addition?.label && !addition?.box) {
    addition = { ...BLANK, id: newId(), run: runOf(subject() ?? {}).number };
    placeAddition(viewer.key ?? pictureKeys[0] ?? null);
  }
  [adding, viewer.isDrawing] = [true, true];
  resetForm();
  showPicture(addition.frame);
  tell("Find the picture, drag a box, and name it.");
}

function finishAddition(values) {
  const { id } = Object.assign(addition, values);
  add(addition);
  addition = null;
  open(id);
  tell(`${named(subject())}: added.`);
}

function cancel() {
  if (!byId("clip").hidden || viewer.zoom > 1) return stopClip(), zoomTo(1);
  viewer.isDrawing = false;
  if (!adding) return;
  addition = null;
  open(currentId);
  tell("Nothing was added.");
}

// A box stays with the picture that it was drawn on, wherever the reviewer looks next.
function goToPicture(index) {
  showPicture(pictureKeys[within(index, 0, pictureKeys.length - 1)]);
  if (!adding) viewer.isDrawing = false;
  else if (!addition.box) {
    addition.hasOwnDistance &&= report.pictures[viewer.key]?.distance == null;
    placeAddition(viewer.key);
  }
}

const stepPicture = (by) => goToPicture(Number(byId("scrub").value) + (viewer.key ? by : 0));

function toggleDrawing() {
  if (byId("draw").disabled) return;
  viewer.isDrawing = !viewer.isDrawing;
  showPicture(adding ? viewer.key : subject().frame);
  frame.classList.remove("bare");
}

function setBox(box) {
  if (adding) placeAddition(viewer.key);
  else viewer.isDrawing = false;
  change({ box });
}

function toggleComplete() {
  if (!viewer.key) return;
  const picture = { ...pictureOf(viewer.key), key: viewer.key };
  decide([[picture, { complete: !picture.complete }]]);
}

function save() {
  const reviewer = byId("reviewer").value.trim();
  if (!unapplied().length) return tell("There is nothing to save.");
  byId("reviewer").setAttribute("aria-invalid", !reviewer);
  if (!reviewer) return tell("Type your name, then Enter."), byId("reviewer").focus();
  saveDraft(reviewer);
  layDraftOver();
  tell("Saved to your downloads.");
}

function saveState() {
  const [waiting, all] = [countSubjects(unsaved()), unapplied()];
  if (waiting) return ["unsaved", `${plural(waiting, "change")} not saved${storageWorks ? "" : ", and this browser cannot keep them"}`];
  if (all.length) return ["saved", `Saved, not applied. Run: sewerlens review ${all.at(-1).saved}`];
  return appliedIds.size ? ["applied", "All changes are applied"] : ["none", "No changes"];
}

function paintSubject() {
  const observation = subject();
  const texts = observation && !adding ? textsOf(observation) : {};
  const alike = observation ? lookAlikes(observation).filter((other) => other !== observation) : [];
  const waitingAlike = alike.filter((other) => other.review == null).length;
  const kept = observation?.own?.length ? (observation.own.every((decision) => decision.saved) ? "saved" : "not saved") : "";
  const by = [...new Set(observation?.decisions.map((decision) => decision.reviewer))];
  Object.assign(byId("review").dataset, { mode: adding ? "adding" : observation ? "judging" : "empty" });
  byId("subject").dataset.review = observation?.review ?? "waiting";
  fillTexts(byId("subject"), {
    title: adding ? "A missed defect" : observation ? `No. ${texts.number}` : "No observations",
    review: joined(", ", texts.review, kept),
    origin: joined(" \u00b7 ",
      observation?.kind === "unusual" && "Unlike the rest of this pipe: name it or reject it",
      observation?.kind === "feature" && "A feature, not a finding",
      observation?.kind !== "unusual" && observation?.score != null && `Model: ${spoken(observation.detected.label)} ${observation.score.toFixed(2)}`,
      observation?.model_id && !given.has(observation.id) && "From an earlier report",
      !kept && report.grades[observation?.id] && `ISYBAU class ${report.grades[observation.id]}`,
      by.some(Boolean) && `by ${joined(", ", ...by)}`),
  });
  byId("alike").hidden = !waitingAlike;
  setText(byId("alike-count"), `With ${waitingAlike} like it:`);
  byId("delete").hidden = !observation || !isAddition(observation);
  byId("unjudge").disabled = !observation?.verdict;
  byId("undo").disabled = !undoStack.length;
}

function paint() {
  const waiting = [...observations.values()].filter(isWaiting).length + disputedPictures().length;
  const [state, text] = saveState();
  setText(byId("progress-text"), waiting ? `${waiting} of ${observations.size} waiting` : observations.size ? `All ${observations.size} reviewed` : "");
  Object.assign(byId("progress"), { max: observations.size || 1, value: observations.size - waiting, hidden: !observations.size });
  byId("top").dataset.state = state;
  byId("save-state").title = text;
  setText(byId("save-state"), text);
  if (document.documentElement.dataset.view === "report") return paintDocument();
  paintSubject();
  paintForm();
  paintConflicts();
  paintViewer();
  paintList();
}

// Nothing is done over a field that holds what cannot be stored.
function act(action) {
  if (commitForm()) {
    if (form.contains(document.activeElement)) document.activeElement.blur();
    action();
  } else form.querySelector("[aria-invalid=true]").focus();
  paint();
}

function showView(view) {
  document.documentElement.dataset.view = view;
  for (const name of ["review", "report"]) byId(`show-${name}`).setAttribute("aria-pressed", name === view);
  stopClip();
  followedId = null;
}

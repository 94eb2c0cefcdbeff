// Keys and buttons. Each button's `data-action` names an action, and its <kbd> is that action's key.
const quickLabels = [...document.querySelectorAll("#quick-labels button")].map((button) => choiceOf(button.dataset.label));
const ACTIONS = {
  accept: () => judge("accepted"),
  reject: () => judge("rejected"),
  acceptAlike: () => judge("accepted", { group: true }),
  rejectAlike: () => judge("rejected", { group: true }),
  unjudge: () => judge(null),
  undo: takeBack,
  delete: deleteAddition,
  add: startAddition,
  cancel,
  previous: () => step(-1),
  next: () => step(1),
  earlier: () => stepPicture(-1),
  later: () => stepPicture(1),
  ownPicture: () => subject() && showPicture(subject().frame),
  play: toggleClip,
  zoom: toggleZoom,
  zoomIn: () => zoomTo(viewer.zoom * 1.5),
  zoomOut: () => zoomTo(viewer.zoom / 1.5),
  bare: () => byId("bare").setAttribute("aria-pressed", frame.classList.toggle("bare")),
  draw: toggleDrawing,
  complete: toggleComplete,
  label: () => focusField("label"),
  details: () => focusField(),
  distance: () => focusField("distance"),
  note: () => focusField("note"),
  search: () => byId("search").focus(),
  help: () => byId("keys").showModal(),
  save,
  review: () => showView("review"),
  report: () => showView("report"),
  ...Object.fromEntries(quickLabels.map((choice, index) => [`as${(index + 1) % 10}`, () => judge("accepted", { choice })])),
};
const KEYS = {
  a: "accept", r: "reject", "shift+a": "acceptAlike", "shift+r": "rejectAlike", w: "unjudge", u: "undo", "ctrl+z": "undo",
  delete: "delete", n: "add", escape: "cancel", arrowleft: "previous", arrowup: "previous", arrowright: "next", arrowdown: "next",
  ",": "earlier", ".": "later", home: "ownPicture", " ": "play", p: "play", z: "zoom", "+": "zoomIn", "=": "zoomIn", "-": "zoomOut",
  h: "bare", b: "draw", f: "complete", l: "label", c: "details", d: "distance", t: "note", "/": "search", "?": "help",
  s: "save", "ctrl+s": "save", ...Object.fromEntries([..."1234567890"].map((digit) => [digit, `as${digit}`])),
};
const REPEATABLE = ["previous", "next", "earlier", "later", "zoomIn", "zoomOut"];
const DOUBLE_TAP_MS = 350;
let lastTap = -Infinity;
let usedPointer = false;

// The second half of a double click would decide an observation that nobody has seen.
function clicked(event, action) {
  const isDoubleTap = event.pointerType === "touch" && event.timeStamp - lastTap < DOUBLE_TAP_MS;
  lastTap = event.timeStamp;
  if (event.detail < 2 && !isDoubleTap) act(action);
}

function dropTyping() {
  resetForm();
  paint();
  leaveField();
}

function keyInField(event) {
  if (event.key === "Escape") dropTyping();
  else if (event.key === "Enter" && commitForm()) {
    event.preventDefault();
    const isAsked = event.target.id === "reviewer" && event.target.getAttribute("aria-invalid") === "true";
    leaveField();
    if (isAsked) act(save);
    else if (event.target.id === "search" && observations.has(listedIds[0])) act(() => open(listedIds[0]));
  }
}

addEventListener("keydown", (event) => {
  usedPointer = false;
  if (byId("keys").open || event.altKey || event.isComposing) return;
  const [key, isControl] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
  const name = isControl ? KEYS[`${event.shiftKey ? "shift+" : ""}ctrl+${key}`] : ((event.shiftKey && KEYS[`shift+${key}`]) || KEYS[key]);
  const isSaving = isControl && name === "save";
  const isTyping = event.target.matches("select, input:not([type=checkbox], [type=range])") || (key === "escape" && !byId("refusal").hidden);
  if (isTyping && !isSaving) return keyInField(event);
  if (document.documentElement.dataset.view !== "review" && !isSaving) return;
  if (!ACTIONS[name] || (key === " " && event.target.matches("button, input"))) return;
  event.preventDefault();
  if (!event.repeat || REPEATABLE.includes(name)) act(ACTIONS[name]);
});

// After the mouse has been used the keys still work, and Space does not press the last button again.
addEventListener("pointerdown", () => (usedPointer = true));
addEventListener("mousedown", (event) => event.target.closest("button, #list, #along") && event.preventDefault());
addEventListener("change", (event) => usedPointer && event.target.matches("select, [type=checkbox], [type=range]") && event.target.blur());
addEventListener("click", (event) => {
  const name = event.target.closest("button[data-action]")?.dataset.action;
  if (event.detail && event.target.closest("button, #list, #along") && !form.contains(document.activeElement)) document.activeElement.blur();
  if (REPEATABLE.includes(name) || name === "undo") act(ACTIONS[name]);
  else if (name) clicked(event, ACTIONS[name]);
  const card = event.target.closest(".card button")?.closest(".card");
  if (card) act(() => (showView("review"), open(card.dataset.id)));
});
byId("take-back").onclick = dropTyping;
byId("complete").onchange = () => act(toggleComplete);
byId("scrub").oninput = () => act(goToPicture.bind(null, Number(byId("scrub").value)));
byId("reviewer").oninput = () => store(REVIEWER_KEY, byId("reviewer").value.trim());

addEventListener("storage", ({ key }) => {
  if (key !== draftKey) return;
  loadDraft();
  layDraftOver();
  if (!subject()) open(nearestListed());
  paint();
});
addEventListener("beforeunload", (event) => {
  if (!commitForm() || addition?.label || addition?.box || (!storageWorks && unsaved().length)) event.preventDefault();
});
addEventListener("visibilitychange", () => document.hidden && commitForm());

byId("reviewer").value = stored(REVIEWER_KEY) ?? "";
loadDraft();
layDraftOver();
adoptFormat1Drafts();
observations.forEach(paintEntry);
applyFilter();
open(listedIds.find((id) => isWaiting(observations.get(id))) ?? listedIds[0] ?? null);
const hasWork = unapplied().length || disputedPictures().length || [...observations.values()].some(isWaiting);
byId("top").hidden = byId("review").hidden = false;
showView(hasWork && !location.hash ? "review" : "report");
paint();

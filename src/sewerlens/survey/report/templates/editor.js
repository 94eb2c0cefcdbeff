// The dialog in which an observation is edited, or a missed one is added.
const editor = byId("editor");
const form = editor.querySelector("form");
const fields = form.elements;
const NUMBERS = ["distance", "end_distance", "clock_from", "clock_to"];
const pictureKeys = Object.keys(survey.pictures).sort();
let editing = null;

function openEditor(observation) {
  editing = { ...observation };
  const isNew = !observation.number;
  byId("editor-title").textContent = isNew ? "Add a missed defect" : `Observation ${observation.number}`;
  byId("scrub").hidden = !isNew || pictureKeys.length < 2;
  byId("scrub").max = pictureKeys.length - 1;
  byId("scrub").value = pictureKeys.indexOf(observation.frame);
  byId("another").hidden = isNew || !observation.frame;
  for (const name of ["label", "note", ...NUMBERS]) fields[name].value = observation[name] ?? "";
  showFrame();
  if (!editor.open) editor.showModal();
}

function newObservation(frame) {
  const id = [...crypto.getRandomValues(new Uint8Array(5))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const place = survey.pictures[frame];
  return { id, frame: frame ?? null, start_time: place?.time, distance: place?.distance, box: null, score: null };
}

function shapes() {
  const { frame, id, box } = editing;
  const others = findings()
    .map((one) => [one, one.frame === frame ? one.box : one.other_boxes[frame]])
    .filter(([one, other]) => other && one.id !== id)
    .map(([one, other]) => boxShape(frame, one.label, other, { dashed: true }));
  return box ? [...others, boxShape(frame, fields.label.value, box)] : others;
}

function showFrame() {
  const { frame } = editing;
  byId("complete-row").hidden = !frame;
  byId("editor-picture").replaceChildren(frame ? picture(frame, shapes()) : "");
  if (!frame) return byId("editor-place").replaceChildren();
  const { time, image, distance } = survey.pictures[frame];
  const place = placeText({ distance, start_time: time }) || image;
  byId("editor-place").textContent = `${place}. Drag on the picture to draw the box.`;
  fields.complete.checked = isComplete(frame);
}

byId("editor-picture").onpointerdown = (down) => {
  const overlay = byId("editor-picture").querySelector("svg");
  const [width, height] = survey.pictures[editing.frame].size;
  const bounds = overlay.getBoundingClientRect();
  const within = (share, side) => Math.round(Math.min(1, Math.max(0, share)) * side);
  const point = (event) => [
    within((event.clientX - bounds.left) / bounds.width, width),
    within((event.clientY - bounds.top) / bounds.height, height),
  ];
  const [x0, y0] = point(down);
  overlay.setPointerCapture(down.pointerId);
  overlay.onpointermove = (move) => {
    const [x, y] = point(move);
    if (Math.min(Math.abs(x - x0), Math.abs(y - y0)) < 3) return;
    editing.box = [Math.min(x, x0), Math.min(y, y0), Math.max(x, x0), Math.max(y, y0)];
    overlay.replaceChildren(...shapes());
  };
  overlay.onlostpointercapture = () => (overlay.onpointermove = null);
};

function applyEdit() {
  const typed = fields.label.value.trim();
  editing.label = [...kinds.keys()].find((label) => spoken(label).toLowerCase() === spoken(typed).toLowerCase()) ?? typed;
  editing.note = fields.note.value.trim() || null;
  for (const name of NUMBERS) editing[name] = fields[name].value === "" ? null : Number(fields[name].value);
  // Given another distance and no box, the defect is not in the picture that happens to be open.
  const elsewhere = !editing.number && !editing.box && editing.distance !== (survey.pictures[editing.frame]?.distance ?? null);
  decide(elsewhere ? { ...editing, frame: null, start_time: null } : editing);
}

form.onsubmit = (event) => {
  if (event.submitter.value === "apply") applyEdit();
};
fields.complete.onchange = () => markComplete(editing.frame, fields.complete.checked);
byId("scrub").oninput = () => {
  editing = newObservation(pictureKeys[byId("scrub").value]);
  fields.distance.value = editing.distance ?? "";
  showFrame();
};
byId("another").onclick = () => {
  if (!form.reportValidity()) return;
  applyEdit();
  openEditor(newObservation(editing.frame));
};
byId("add").onclick = () => openEditor(newObservation(pictureKeys[0]));

// The report's observations and pictures, with this browser's decisions laid over them.
const given = new Map(report.observations.map((observation) => [observation.id, observation]));
const BLANK = { ...Object.fromEntries(Object.keys(report.fields).map((field) => [field, null])), other_boxes: {}, decisions: [], conflicts: [] };
const undoStack = [];
let observations = new Map();
let pictureDecisions = new Map();

const isWaiting = ({ review }) => review == null || review === "conflict";
const isAddition = ({ score, model_id }) => score == null && model_id == null;
const same = (first, second) => JSON.stringify(first ?? null) === JSON.stringify(second ?? null);
const byTime = (first, second) => (Date.parse(first.time) || 0) - (Date.parse(second.time) || 0);
const sidesOf = (subject, field) => subject.decisions.filter((decision) => decision.field === field).sort(byTime);
const nameOf = ({ reviewer }) => reviewer.trim().toLowerCase().replace(/\s+/g, " ");

function knowsOf(later, earlier) {
  const isOwn = later.reviewer && nameOf(later) === nameOf(earlier) && byTime(earlier, later) < 0;
  return isOwn || later.seen.includes(earlier.id);
}

// One reviewer rejected what another, unaware of that, renamed.
function isRenamedUnawares(subject) {
  const removals = sidesOf(subject, "verdict").filter(({ value }) => value === "rejected" || value === "deleted");
  const isUnaware = (first, second) => !knowsOf(first, second) && !knowsOf(second, first);
  return removals.some((removal) => sidesOf(subject, "label").some((renaming) => isUnaware(removal, renaming)));
}

// Taking one's own verdict back says nothing against another reviewer's.
function opinionsOn(subject, field) {
  const sides = sidesOf(subject, field);
  return field === "verdict" && sides.some((side) => side.value) ? sides.filter((side) => side.value) : sides;
}

// As `sewerlens review` will merge them: a decision that has not seen another may conflict with it.
function merged(base, own) {
  const all = [...base.decisions, ...own];
  const subject = { ...base, own, decisions: all.filter((earlier) => !all.some((later) => later.field === earlier.field && knowsOf(later, earlier))) };
  const conflicts = new Set(base.conflicts);
  for (const field of new Set(own.map((decision) => decision.field))) {
    const sides = opinionsOn(subject, field);
    subject[field] = sides.at(-1).value;
    conflicts[sides.every((side) => same(side.value, subject[field])) ? "delete" : "add"](field);
  }
  if (own.length && isRenamedUnawares(subject)) conflicts.add("verdict");
  return { ...subject, conflicts: [...conflicts] };
}

function verdictOf(base) {
  if (base.review === "conflict") return opinionsOn(base, "verdict").at(-1)?.value ?? null;
  return base.review && (base.review === "rejected" ? "rejected" : "accepted");
}

function withUsualCodes(observation, detected) {
  const usual = observation.label === detected.label && detected.code ? detected : choiceOf(observation.label);
  const decided = (field) => sidesOf(observation, field).at(-1)?.value ?? usual[field];
  return { ...observation, code: decided("code"), pacp: decided("pacp") };
}

function reviewed(base, own) {
  const detected = base.detected ?? base;
  let observation = merged({ ...base, verdict: verdictOf(base), detected }, own);
  if (!own.length) return observation;
  if (own.some(({ field }) => ["label", "code", "pacp"].includes(field))) observation = withUsualCodes(observation, detected);
  if (observation.label !== base.label || !base.kind) observation.kind = choiceOf(observation.label).kind;
  const isEdited = Object.keys(report.fields).some((field) => field !== "note" && !same(observation[field], detected[field]));
  const confirmation = isAddition(base) ? "added" : isEdited ? "edited" : "accepted";
  const review = observation.verdict === "accepted" ? confirmation : (observation.verdict ?? null);
  const isRemoved = ["rejected", "deleted"].includes(review) && !observation.conflicts.includes("verdict");
  return { ...observation, review: observation.conflicts.length && !isRemoved ? "conflict" : review };
}

const pictureOf = (key) => merged(report.pictures[key], pictureDecisions.get(key) ?? []);

function grouped(decisions, kind) {
  const groups = new Map();
  for (const decision of decisions) {
    if (decision[kind]) groups.set(decision[kind], [...(groups.get(decision[kind]) ?? []), decision]);
  }
  return groups;
}

// After a new inspection an observation may be gone, or have another picture than the one boxed.
function baseOf(id, own) {
  const [now, then] = [given.get(id), draft.observations[id]];
  const isMoved = now?.frame !== then?.frame && own.some(({ field }) => field === "box");
  return now && !isMoved ? now : then && { ...BLANK, ...then };
}

// An observation that has not changed stays the same object, so that nothing need be drawn again.
function layDraftOver() {
  const [decisions, earlier] = [unapplied(), observations];
  const own = grouped(decisions, "observation");
  pictureDecisions = grouped(decisions, "picture");
  observations = new Map();
  for (const id of new Set([...given.keys(), ...own.keys()])) {
    const [made, number] = [own.get(id) ?? [], observations.size + 1];
    const version = `${number} ${made.map((decision) => decision.id + decision.saved)}`;
    let observation = earlier.get(id);
    if (observation?.version !== version) {
      observation = { ...reviewed(baseOf(id, made), made), number, version };
    }
    if (observation.review !== "deleted") observations.set(id, observation);
  }
}

// `changes` are {observation | picture, field, value}. `places` describes observations that are new.
function record(changes, { places = {}, blind = false } = {}) {
  const [time, reviewer] = [new Date().toISOString(), byId("reviewer").value.trim()];
  const decisions = changes.map((change) => {
    const subject = change.picture ? pictureOf(change.picture) : observations.get(change.observation);
    const known = subject ? [...subject.decisions, ...subject.own] : draft.decisions.filter((made) => made.observation === change.observation);
    return { id: newId(), ...change, reviewer, time, seen: blind ? [] : [...new Set(known.map((decision) => decision.id))] };
  });
  changeDraft(() => {
    for (const { observation, picture } of changes) {
      const place = places[observation] ?? baseOf(observation, observations.get(observation)?.own ?? []);
      if (place) draft.observations[observation] = place;
      const key = picture ?? place?.frame;
      if (report.pictures[key]) draft.pictures[key] = report.pictures[key];
    }
    draft.decisions.push(...decisions);
  });
  layDraftOver();
  return decisions;
}

// A code that nobody chose follows the label.
function decidedValue(subject, field) {
  return (field === "code" || field === "pacp" ? sidesOf(subject, field).at(-1)?.value : subject[field]) ?? null;
}

// One step that Undo takes back. `steps` are [observation or picture, values by field].
function decide(steps) {
  const [changes, inverse] = [[], []];
  for (const [subject, values] of steps) {
    const target = subject.key ? { picture: subject.key } : { observation: subject.id };
    for (const [field, value] of Object.entries(values)) {
      const before = decidedValue(subject, field);
      const isNews = !same(value, before) && (value == null || !same(value, subject[field]));
      if (!isNews && !subject.conflicts.includes(field)) continue;
      changes.push({ ...target, field, value });
      inverse.push({ ...target, field, value: before });
    }
  }
  if (changes.length) undoStack.push({ decisions: record(changes), inverse });
}

function additionChanges(addition) {
  const values = Object.keys(report.fields).map((field) => [field, addition[field]]).filter(([, value]) => value != null);
  return [...values, ["verdict", "accepted"]].map(([field, value]) => ({ observation: addition.id, field, value }));
}

function placeOf({ id, label, frame, start_time, run }) {
  return { [id]: { id, label, frame, start_time, run: run ?? runAt(start_time), unit: report.unit } };
}

function add(addition) {
  const inverse = [{ observation: addition.id, field: "verdict", value: "deleted" }];
  undoStack.push({ decisions: record(additionChanges(addition), { places: placeOf(addition) }), inverse });
}

// What is in a saved file can only be overruled; anything else is simply forgotten.
function undo() {
  const step = undoStack.pop();
  if (!step) return null;
  const ids = new Set(step.decisions.map((decision) => decision.id));
  loadDraft();
  const isBuiltOn = (decision) => !ids.has(decision.id) && decision.seen.some((id) => ids.has(id));
  if (draft.decisions.some((decision) => isBuiltOn(decision) || (ids.has(decision.id) && decision.saved))) record(step.inverse);
  else changeDraft(() => (draft.decisions = draft.decisions.filter((decision) => !ids.has(decision.id))));
  layDraftOver();
  return step.inverse[0];
}

const runAt = (time) => (report.runs.findLast((run) => run.start_time != null && run.start_time <= time) ?? report.runs[0]).number;

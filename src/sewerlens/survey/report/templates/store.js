// The inspector's decisions, laid over the survey and kept in the browser until they are applied.
const storageKey = `sewerlens-review-${survey.report_id}`;
const EDITABLE = ["label", "distance", "end_distance", "clock_from", "clock_to", "box", "note"];
let storageWorks = true;
let draft = { observations: {}, complete: {} };

function loadDraft() {
  try {
    draft = JSON.parse(localStorage.getItem(storageKey)) ?? draft;
  } catch {
    storageWorks = false;
  }
  // Once a review has been applied, what had been saved is in the page itself.
  if (draft.reviews !== survey.reviews.length) {
    const applied = new Map(survey.observations.map((one) => [one.id, one]));
    for (const [id, entry] of Object.entries(draft.observations)) {
      if (entry.saved && applied.get(id)?.review) delete draft.observations[id];
    }
    draft.reviews = survey.reviews.length;
  }
}

function change(edit) {
  if (storageWorks) loadDraft(); // Another tab may have added to it.
  edit();
  try {
    localStorage.setItem(storageKey, JSON.stringify(draft));
  } catch {
    storageWorks = false;
  }
  render();
}

function allObservations() {
  const merged = new Map(survey.observations.map((one) => [one.id, one]));
  for (const { value } of Object.values(draft.observations)) {
    merged.set(value.id, { score: null, other_boxes: {}, ...merged.get(value.id), ...value });
  }
  return [...merged.values()].map((one, index) => ({ ...one, number: index + 1 }));
}

const findings = () => allObservations().filter((one) => one.review !== "rejected");
const isComplete = (key) => draft.complete[key]?.value ?? survey.pictures[key].complete;
const draftEntries = () => [...Object.values(draft.observations), ...Object.values(draft.complete)];
const unsavedCount = () => draftEntries().filter((entry) => !entry.saved).length;

function decide(observation, { rejected = false } = {}) {
  const stored = survey.observations.find((one) => one.id === observation.id);
  const detected = stored?.detected ?? stored;
  const differs = (name) => name !== "note" && JSON.stringify(observation[name]) !== JSON.stringify(detected[name]);
  let review = "rejected";
  if (!rejected) review = observation.score == null ? "added" : EDITABLE.some(differs) ? "edited" : "accepted";
  const kept = ["id", "frame", "start_time", ...EDITABLE].map((name) => [name, observation[name] ?? null]);
  change(() => (draft.observations[observation.id] = { value: { ...Object.fromEntries(kept), review } }));
}

function markComplete(key, value) {
  change(() => (draft.complete[key] = { value }));
}

function saveReview() {
  const path = location.protocol === "file:" ? decodeURIComponent(location.pathname) : "";
  const review = {
    format_version: 1,
    report_id: survey.report_id,
    source: survey.source,
    folder: path.replace(/[^/]*$/, "").replace(/^\/(?=[A-Za-z]:)/, ""),
    observations: Object.values(draft.observations).map((entry) => entry.value),
    complete: Object.fromEntries(Object.entries(draft.complete).map(([key, entry]) => [key, entry.value])),
  };
  const href = URL.createObjectURL(new Blob([JSON.stringify(review, null, 1)], { type: "application/json" }));
  html("a", { href, download: `${document.querySelector("h1").textContent}.review.json` }).click();
  change(() => draftEntries().forEach((entry) => (entry.saved = true)));
}

loadDraft();
byId("save").onclick = saveReview;
addEventListener("storage", () => (loadDraft(), render()));
addEventListener("beforeunload", (event) => !storageWorks && unsavedCount() && event.preventDefault());

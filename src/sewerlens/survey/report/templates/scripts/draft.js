// The decisions made in this browser, each with the observation or picture as it was then.
const DRAFT_PREFIX = "sewerlens-decisions-";
const REVIEWER_KEY = "sewerlens-reviewer";
const draftKey = DRAFT_PREFIX + report.source_digest;
const appliedIds = new Set(report.decision_ids);
let draft = { format_version: 2, decisions: [], observations: {}, pictures: {} };
let storageWorks = true;

const newId = () => [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
const unapplied = () => draft.decisions.filter((decision) => !appliedIds.has(decision.id));
const unsaved = () => unapplied().filter((decision) => !decision.saved);

function stored(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

// All local files share one small store, so other surveys' saved drafts make room, oldest first.
function makeRoom() {
  const [oldest] = Object.keys(localStorage)
    .filter((key) => key.startsWith(DRAFT_PREFIX) && key !== draftKey)
    .map((key) => ({ key, decisions: stored(key)?.decisions ?? [] }))
    .filter(({ decisions }) => decisions.every((decision) => decision.saved))
    .sort((first, second) => (first.decisions.at(-1)?.time < second.decisions.at(-1)?.time ? -1 : 1));
  if (oldest) localStorage.removeItem(oldest.key);
  return Boolean(oldest);
}

function store(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
    return true;
  } catch (error) {
    return error.name === "QuotaExceededError" && makeRoom() && store(key, value);
  }
}

function loadDraft() {
  if (storageWorks) draft = stored(draftKey) ?? draft;
}

function changeDraft(edit) {
  loadDraft(); // Another tab may have added to it.
  edit();
  storageWorks = store(draftKey, draft);
}

function download(name, review) {
  const path = location.protocol === "file:" ? decodeURIComponent(location.pathname) : "";
  const folder = path.replace(/[^/]*$/, "").replace(/^\/(?=[A-Za-z]:)/, "");
  const text = JSON.stringify({ ...review, source: report.source, folder }, null, 1);
  html("a", { href: URL.createObjectURL(new Blob([text], { type: "application/json" })), download: name }).click();
}

// The file holds all that is not yet applied, so the newest file is always enough.
function saveDraft(reviewer) {
  const name = `${report.title.replace(/[^\p{L}\p{N}._-]+/gu, "_")}.review.json`;
  changeDraft(() => unapplied().forEach((decision) => Object.assign(decision, { reviewer: decision.reviewer || reviewer, saved: name })));
  const decisions = unapplied().map(({ saved, ...decision }) => decision);
  const decided = (kind, places) => decisions.filter((decision) => decision[kind]).map((decision) => [decision[kind], places[decision[kind]]]);
  const given = report.observations.map((observation) => [observation.id, observation]);
  download(name, {
    format_version: 2,
    source_digest: report.source_digest,
    report_id: report.report_id,
    observations: [...new Map([...given, ...decided("observation", draft.observations)]).values()],
    pictures: { ...draft.pictures, ...report.pictures },
    decisions,
  });
}

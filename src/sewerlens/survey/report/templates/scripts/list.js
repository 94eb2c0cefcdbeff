// The list and the diagram of the review screen. Only a new filter or order changes who is where.
const list = byId("list");
const entries = new Map();
const reviewDiagrams = new Map(report.runs.map((run) => [run.number, byId(`run-${run.number}`).querySelector(".diagram").cloneNode(true)]));
const cursor = html("div", { id: "cursor" });
let listedIds = [];
let followedId = null;

const lookAlikes = ({ group }) => (group == null ? [] : [...observations.values()].filter((other) => other.group === group));

// Look-alikes follow the first of their group.
function byRank(all) {
  const rankOf = (observation) => observation.rank ?? Number.MAX_SAFE_INTEGER;
  const groups = grouped(all, "group");
  const leaderOf = new Map([...groups].map(([group, members]) => [group, Math.min(...members.map(rankOf))]));
  const leading = (observation) => leaderOf.get(observation.group) ?? rankOf(observation);
  return alongThePipe(all).sort((a, b) => a.run - b.run || leading(a) - leading(b) || rankOf(a) - rankOf(b));
}

const ORDERS = {
  rank: byRank,
  pipe: alongThePipe,
  number: (all) => all,
  label: (all) => alongThePipe(all).sort((a, b) => a.label.localeCompare(b.label)),
  score: (all) => all.sort((a, b) => (b.score ?? 2) - (a.score ?? 2)),
};
const STATES = {
  "": () => true,
  waiting: isWaiting,
  confirmed: (observation) => !isWaiting(observation) && observation.review !== "rejected",
  rejected: ({ review }) => review === "rejected",
  conflict: ({ review }) => review === "conflict",
};

function applyFilter() {
  const words = spoken(byId("search").value).toLowerCase().split(/\s+/);
  const matches = (observation) => {
    const text = Object.values(textsOf(observation)).join(" ").toLowerCase();
    return STATES[byId("state").value](observation) && words.every((word) => text.includes(word));
  };
  listedIds = ORDERS[byId("order").value]([...observations.values()].filter(matches)).map(({ id }) => id);
  list.replaceChildren(...listedIds.map((id) => entries.get(id).row));
  followedId = null;
}

function paintEntry(observation) {
  const { id } = observation;
  if (!entries.has(id)) {
    entries.set(id, { row: copyOf("new-entry"), mark: copyOf("new-mark") });
    entries.get(id).mark.tabIndex = -1;
    listedIds.push(id);
    list.append(entries.get(id).row);
  }
  const entry = entries.get(id);
  if (entry.painted === observation) return;
  entry.painted = observation;
  const texts = textsOf(observation);
  paintState(entry.row, observation);
  entry.row.classList.toggle("alike", observation.group != null);
  entry.row.classList.toggle("unsaved", observation.own.some((decision) => !decision.saved));
  entry.row.title = texts.review;
  fillTexts(entry.row, { ...texts, where: lengthText(observation.distance) || texts.time });
  paintMark(entry.mark, observation, reviewDiagrams.get(runOf(observation).number));
}

// On the pipe itself, which stays in view however many rows of marks there are.
function paintCursor(observation) {
  const span = observation && spanAlong(observation);
  if (!span) return cursor.remove();
  placeAlong(cursor, span);
  const line = reviewDiagrams.get(runOf(observation).number).querySelector(".line");
  if (cursor.parentNode !== line) line.append(cursor);
}

function paintList() {
  observations.forEach(paintEntry);
  for (const [id, entry] of entries) {
    // A deleted row keeps its room until the list is filtered again.
    if (!observations.has(id)) Object.assign(entry, { painted: null }).row.dataset.review = entry.mark.dataset.review = "deleted";
  }
  const count = listedIds.filter((id) => observations.has(id)).length;
  setText(byId("listed"), count < observations.size ? `${count} of ${observations.size} shown` : "");
  const run = runOf(subject() ?? {});
  reviewDiagrams.forEach((diagram, number) => (diagram.hidden = number !== run.number));
  setText(byId("pipe-title"), run.title);
  paintCursor(subject());
  if (followedId === currentId) return;
  for (const node of document.querySelectorAll("#review [aria-current]")) node.removeAttribute("aria-current");
  const { row, mark } = entries.get((followedId = currentId)) ?? {};
  for (const [node, scroller] of row ? [[row, list], [mark, byId("along")]] : []) {
    node.setAttribute("aria-current", true);
    if (scroller !== pointedAt) node.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

// A finger that has left the glass is over nothing, though `:hover` would say that it is.
let pointedAt = null;
for (const scroller of [list, byId("along")]) {
  scroller.onpointerenter = () => (pointedAt = scroller);
  scroller.onpointerleave = () => (pointedAt = null);
  scroller.onclick = (event) => {
    const id = event.target.closest("[data-id]")?.dataset.id;
    event.preventDefault();
    if (observations.has(id)) act(() => open(id));
  };
}

for (const diagram of reviewDiagrams.values()) {
  diagram.querySelectorAll(".mark").forEach((mark) => mark.remove());
  byId("along").append(diagram);
}
for (const id of ["search", "state", "order"]) byId(id).oninput = () => (applyFilter(), paintList());

// Follows the watch. Each event holds the fields of its state that have changed.
const SILENCE_MS = 3000;
const REFERENCES = {
  compared: "Also for anything unlike the pipe so far.",
  too_short: "Too little pipe has been seen to tell what is unusual.",
  no_features: "This model or server cannot tell what is unusual.",
};
const state = {};
let shownPicture = null;
let loading = false;
let silence = null;

const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

function showStatus(text, { alarm }) {
  setText(byId("status"), text);
  byId("status").classList.toggle("alert", alarm);
}

// Newest first. A row stays the same element, so that text can be selected and read aloud.
function showRows(body, records, keyOf, cellsOf) {
  const rows = new Map([...body.rows].map((row) => [row.dataset.key, row]));
  for (const record of records) {
    const [key, cells] = [keyOf(record), cellsOf(record)];
    const row = rows.get(key) ?? body.insertRow(0);
    row.dataset.key = key;
    cells.forEach((text, column) => setText(row.cells[column] ?? row.insertCell(), text));
    rows.delete(key);
  }
  rows.forEach((row) => row.remove());
}

async function showPicture() {
  if (loading || state.ended || !state.pictures || state.pictures === shownPicture) return;
  [loading, shownPicture] = [true, state.pictures];
  const next = html("img", { id: "view", alt: byId("view").alt, src: `frame.jpg?${shownPicture}` });
  // If the watch goes away meanwhile, the last picture stays.
  await next.decode().then(() => byId("view").replaceWith(next), () => {});
  loading = false;
}

function show() {
  const { inspecting, status, source } = state;
  const text = inspecting ? "Inspecting." : `${sentence(status)} Nothing is being inspected.`;
  showStatus(text, { alarm: !inspecting && !state.finished });
  setText(byId("source"), source);
  setText(document.querySelector("title"), `${source} \u00b7 SewerLens`);
  setText(byId("looked-for"), `Looking for: ${state.looked_for.map(spoken).join(", ")}. ${REFERENCES[state.reference]}`);
  showRows(byId("observations").tBodies[0], state.observations, (found) => found.id, (found) =>
    [timeText(found.start_time), spoken(found.label), found.code, clockText(found), found.score?.toFixed(2)]);
  byId("gaps").hidden = !state.not_inspected.length;
  setText(byId("gap-total"), `Not inspected: ${Math.ceil(state.seconds_not_inspected)} s`);
  showRows(byId("gaps").querySelector("tbody"), state.not_inspected, (gap) => `${gap.start_time} ${gap.reason}`, (gap) =>
    [timeText(gap.start_time), timeText(Math.ceil(gap.end_time)), gap.reason]);
  showPicture();
}

function showLoss() {
  if (state.ended) return;
  showStatus("SewerLens does not answer: it may have crashed. Nothing is being inspected.", { alarm: true });
}

const events = new EventSource("events");
events.onerror = showLoss;
events.onmessage = ({ data }) => {
  Object.assign(state, JSON.parse(data));
  show();
  clearTimeout(silence);
  silence = setTimeout(showLoss, SILENCE_MS);
};

// The summary, the table and the cards.
const unitText = survey.coverage.unit ? ` ${survey.coverage.unit}` : "";
const distanceText = (one) =>
  one.distance == null ? "" : [one.distance, one.end_distance].filter((end) => end != null).map((end) => end.toFixed(1)).join(" to ") + unitText;
const whenText = (one) => timeText(one.start_time) || survey.pictures[one.frame]?.image || "";
const placeText = (one) =>
  [distanceText(one), clockText(one) && `${clockText(one)} o'clock`, whenText(one)].filter(Boolean).join(" \u00b7 ");
const reviewText = (one) => one.review ?? "not reviewed";

const COLUMNS = [
  { title: "No.", order: (one) => one.number, text: (one) => one.number },
  { title: "Distance", order: (one) => one.distance, text: distanceText },
  { title: "Defect", text: (one) => spoken(one.label) },
  { title: Object.keys(survey.codes).length ? "Code" : "EN 13508-2", text: (one) => kindOf(one.label).code ?? "" },
  { title: "PACP", text: (one) => kindOf(one.label).pacp ?? "" },
  { title: "Clock", order: (one) => one.clock_from, text: clockText },
  { title: survey.frames_per_second ? "Time" : "Still", order: (one) => one.start_time ?? one.frame, text: whenText },
  { title: "Score", order: (one) => one.score, text: (one) => one.score?.toFixed(2) ?? "" },
  { title: "Review", text: reviewText },
];
let sorting = { column: COLUMNS[0], direction: 1 };

function listed() {
  const [label, state, text] = ["label", "review", "text"].map((name) => byId(`filter-${name}`).value);
  const stateOf = (one) => (one.review == null ? "unreviewed" : one.review === "rejected" ? "rejected" : "confirmed");
  const wording = (one) => [...COLUMNS.map((column) => column.text(one)), one.note].join(" ").toLowerCase();
  const order = sorting.column.order ?? sorting.column.text;
  return allObservations()
    .filter((one) => (!label || one.label === label) && (!state || stateOf(one) === state))
    .filter((one) => wording(one).includes(spoken(text.trim().toLowerCase())))
    .sort((first, second) => {
      const [a, b] = [order(first), order(second)];
      return (a == null) - (b == null) || sorting.direction * ((a > b) - (a < b));
    });
}

function actions(one) {
  const button = (text, pressed, onclick) => html("button", { "aria-pressed": pressed, onclick }, text);
  return [
    button("Accept", one.review != null && one.review !== "rejected", () => decide(one)),
    button("Reject", one.review === "rejected", () => decide(one, { rejected: true })),
    html("button", { onclick: () => openEditor(one) }, "Edit"),
  ];
}

function row(one) {
  const cells = COLUMNS.map((column) => html("td", {}, column.text(one)));
  cells[0].replaceChildren(html("a", { href: `#observation-${one.id}` }, one.number));
  cells[2].prepend(swatch(one.label));
  return html("tr", { class: one.review ?? "" }, cells, html("td", { class: "actions" }, actions(one)));
}

// Cards hold large pictures, so only those that changed are built again.
const builtCards = new Map();

function card(one) {
  const state = JSON.stringify(one);
  if (builtCards.get(one.id)?.state !== state) {
    const { code, pacp } = kindOf(one.label);
    const node = html("article", { class: `card ${one.review ?? ""}`, id: `observation-${one.id}` },
      one.frame && picture(one.frame, one.box ? [boxShape(one.frame, one.label, one.box)] : []),
      html("h3", {}, `${one.number}. ${spoken(one.label)} `, html("span", { class: "soft" }, [code, pacp].filter(Boolean).join(" / "))),
      html("p", {}, placeText(one)),
      one.note ? html("p", {}, one.note) : null,
      html("p", { class: "print-only soft" }, reviewText(one)),
      html("div", { class: "actions" }, actions(one), one.clip && html("button", { onclick: () => toggleClip(node, one.id) }, "Video")));
    builtCards.set(one.id, { state, node });
  }
  return builtCards.get(one.id).node;
}

function renderSummary() {
  const found = findings();
  const waiting = found.filter((one) => one.review == null).length;
  const counts = new Map();
  for (const { label } of found) counts.set(label, (counts.get(label) ?? 0) + 1);
  byId("nothing")?.toggleAttribute("hidden", found.length > 0);
  byId("headline").hidden = !found.length;
  byId("headline").replaceChildren(html("strong", {}, plural(found.length, "observation")), waiting ? `, ${waiting} not yet reviewed.` : ", all reviewed.");
  byId("counts").replaceChildren(...[...counts].map(([label, count]) => html("span", { class: "chip" }, swatch(label), `${spoken(label)}: ${count}`)));

  const unsaved = unsavedCount();
  const where = storageWorks ? "kept in this browser, not yet saved" : "not saved, and this browser cannot keep them";
  const saved = draftEntries().length ? "Saved. Apply the file with: sewerlens review FILE" : "";
  byId("save-state").textContent = unsaved ? `${plural(unsaved, "change")} ${where}` : saved;
}

function renderListing() {
  const filter = byId("filter-label");
  const [chosen, labels] = [filter.value, [...new Set(allObservations().map((one) => one.label))]];
  filter.replaceChildren(new Option("Every defect", ""), ...labels.map((label) => new Option(spoken(label), label)));
  filter.value = labels.includes(chosen) ? chosen : "";

  const headings = COLUMNS.map((column) => {
    const active = column === sorting.column;
    const onclick = () => ((sorting = { column, direction: active ? -sorting.direction : 1 }), renderListing());
    const state = active ? (sorting.direction > 0 ? "ascending" : "descending") : "none";
    return html("th", { "aria-sort": state }, html("button", { onclick }, column.title));
  });
  const [shown, total] = [listed(), allObservations().length];
  byId("observations").tHead.rows[0].replaceChildren(...headings, html("th", { class: "actions" }));
  byId("observations").tBodies[0].replaceChildren(...shown.map(row));
  byId("observations").hidden = byId("pictures").hidden = !shown.length;
  byId("filtered").textContent = !total ? "None." : shown.length < total ? `Filtered: showing ${shown.length} of ${total}.` : "";
  byId("cards").replaceChildren(...shown.map(card));
}

function render() {
  renderSummary();
  renderStrip();
  renderListing();
}

for (const name of ["label", "review", "text"]) byId(`filter-${name}`).oninput = renderListing;

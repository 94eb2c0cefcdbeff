// Takes over a draft that a page of review format 1 left in this browser.
const FORMAT1_FIELDS = ["label", "distance", "end_distance", "clock_from", "clock_to", "box", "note"];

function format1Changes({ value, saved }) {
  const base = given.get(value.id);
  if (!base) {
    const isPlaced = value.review === "added" && (!value.frame || report.pictures[value.frame]);
    return isPlaced ? additionChanges(value) : null;
  }
  if (saved && base.review) return [];
  const detected = base.detected ?? base;
  const values = FORMAT1_FIELDS.map((field) => [field, value[field] ?? null])
    .filter(([field, typed]) => !same(typed, base[field]) && (!same(typed, detected[field]) || !sidesOf(base, field).length));
  const verdict = value.review === "rejected" ? "rejected" : "accepted";
  return [...values, ["verdict", verdict]].map(([field, typed]) => ({ observation: value.id, field, value: typed }));
}

// What this report no longer has can still be applied by `sewerlens review`, from a file.
function offerFormat1(reportId, rest) {
  const values = (entries) => Object.entries(entries).map(([key, entry]) => [key, entry.value]);
  const onclick = () =>
    download("earlier.review.json", {
      format_version: 1,
      report_id: reportId,
      observations: values(rest.observations).map(([, value]) => value),
      complete: Object.fromEntries(values(rest.complete)),
    });
  const count = Object.keys(rest.observations).length + Object.keys(rest.complete).length;
  const text = `This browser holds ${plural(count, "decision")} on an earlier report of this footage. `;
  if (count) byId("notices").append(html("p", { class: "alert" }, text, html("button", { onclick }, "Save them as a file")));
}

function adoptFormat1Drafts() {
  for (const reportId of new Set([report.report_id, ...report.earlier_report_ids])) {
    const key = `sewerlens-review-${reportId}`;
    const earlier = stored(key);
    if (!earlier) continue;
    const [changes, places, rest] = [[], {}, { observations: {}, complete: {} }];
    for (const [id, entry] of Object.entries(earlier.observations)) {
      const found = format1Changes(entry);
      if (!found) rest.observations[id] = entry;
      else changes.push(...found);
      if (found && !given.has(id)) Object.assign(places, placeOf(entry.value));
    }
    for (const [picture, entry] of Object.entries(earlier.complete)) {
      if (!report.pictures[picture]) rest.complete[picture] = entry;
      else if (entry.value !== report.pictures[picture].complete) changes.push({ picture, field: "complete", value: entry.value });
    }
    // It cannot have seen what others have decided since, so it must not overrule that.
    if (changes.length) record(changes, { places, blind: true });
    if (storageWorks) store(key, rest);
    offerFormat1(reportId, rest);
  }
}

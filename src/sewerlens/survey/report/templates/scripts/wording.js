// What the page says of observations. wording.py says the same for a page without scripts.
const unitText = report.unit ? ` ${report.unit}` : "";
const lengthText = (...ends) => (ends[0] == null ? "" : joined(" to ", ...ends.map((end) => end?.toFixed(2))) + unitText);
const timeOf = (observation) => report.pictures[observation.frame]?.time ?? observation.start_time;
const REVIEW_TEXTS = { null: "not reviewed", conflict: "reviewers disagree" };

function detailsText(observation) {
  const taken = detailsTaken(observation);
  const meaning = (name) => taken[name]?.[observation[name]] ?? observation[name];
  const amount = (name) => joined(" ", observation[name], observation[name] != null && taken[name]?.unit);
  return joined(", ", meaning("char_1"), meaning("char_2"), amount("quantity_1"), amount("quantity_2"), observation.at_joint && "at a joint");
}

function textsOf(decided) {
  const observation = { ...decided, char_1: decided.char_1 ?? impliedBy(decided) };
  const [distance, clock] = [lengthText(observation.distance, observation.end_distance), clockText(observation)];
  const time = timeText(timeOf(observation)) || report.pictures[observation.frame]?.image || "";
  return {
    number: observation.number,
    label: spoken(observation.label),
    kind: observation.kind === "feature" ? "(feature)" : "",
    details: detailsText(observation),
    code: joined(" ", observation.code, observation.char_1, observation.char_2),
    pacp: joined(", ", observation.pacp, observation.pacp_grade && `grade ${observation.pacp_grade}`),
    distance,
    clock,
    time,
    place: joined(" \u00b7 ", distance, clock && `${clock} o'clock`, time),
    review: REVIEW_TEXTS[observation.review] ?? observation.review,
    note: observation.note ?? "",
  };
}

function headline(standing, run) {
  const count = (kind) => standing.filter((observation) => observation.kind === kind).length;
  const [defects, unusual, features] = ["defect", "unusual", "feature"].map(count);
  const waiting = standing.filter(isWaiting).length;
  const counts = joined(", ", defects ? plural(defects, "defect") : run.nothing, unusual ? plural(unusual, "unusual place") : "", features ? plural(features, "feature") : "");
  return joined(" ", `${counts}.`, standing.length ? (waiting ? `${waiting} not yet reviewed.` : "All reviewed.") : "");
}

function pictureText(key) {
  const { time, image, distance } = report.pictures[key];
  return joined(", ", timeText(time) || image, distance != null && `camera at ${lengthText(distance)}`);
}

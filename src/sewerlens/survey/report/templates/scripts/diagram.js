// Puts marks on a run's diagram, as diagram.py does. The browser's grid keeps them apart.
const runOf = (observation) => report.runs.find((run) => run.number === observation.run) ?? report.runs[0];

function shareAlong({ sections }, value, time) {
  const own = sections.findLast((section) => section.start_time <= (time ?? Infinity)) ?? sections[0];
  const miss = ({ low, high }) => Math.max(0, low - value, value - high);
  const section = miss(own) <= report.slack ? own : sections.reduce((best, other) => (miss(other) < miss(best) ? other : best), own);
  const share = (value - section.low) / (section.high - section.low);
  return section.left + section.width * Math.min(1, Math.max(0, share));
}

function spanAlong(observation) {
  const [{ diagram }, time] = [runOf(observation), timeOf(observation)];
  const [start, end] = diagram?.by === "distance" ? [observation.distance, observation.end_distance] : [time, null];
  if (!diagram || start == null) return null;
  const shares = [shareAlong(diagram, start, time), shareAlong(diagram, end ?? start, time)];
  return [Math.min(...shares), Math.max(...shares)];
}

const alongThePipe = (list) =>
  list
    .map((observation) => ({ observation, share: spanAlong(observation)?.[0] ?? 2 }))
    .sort((a, b) => a.observation.run - b.observation.run || a.share - b.share || a.observation.number - b.observation.number)
    .map(({ observation }) => observation);

const placeAlong = (node, span) => span.forEach((share, end) => node.style.setProperty(end ? "--to" : "--from", share.toFixed(4)));

function paintState(node, observation) {
  Object.assign(node.dataset, { id: observation.id, review: observation.review ?? "waiting", kind: observation.kind });
  node.style.setProperty("--colour", choiceOf(observation.label).colour);
}

function paintMark(mark, observation, diagram) {
  const [texts, span] = [textsOf(observation), spanAlong(observation)];
  paintState(mark, observation);
  setText(mark, observation.number);
  Object.assign(mark, { href: `#observation-${observation.id}`, title: `${texts.number}. ${joined(", ", texts.label, texts.place)}` });
  if (span) placeAlong(mark, span);
  const home = diagram.querySelector(span ? ".marks" : ".unplaced");
  if (mark.parentNode !== home) home.append(mark);
}

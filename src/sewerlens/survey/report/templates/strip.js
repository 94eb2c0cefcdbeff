// The pipe as a line, with a lane for each kind of defect.
function stripAxis() {
  const { min_distance, max_distance, duration, unit } = survey.coverage;
  if (min_distance != null && (max_distance > min_distance || !duration)) {
    const name = unit ?? "distance";
    return { from: min_distance, to: max_distance, name, text: String, start: "distance", end: "end_distance", gap: "distance" };
  }
  if (duration) return { from: 0, to: duration, name: "time", text: timeText, start: "start_time", end: "end_time", gap: "time" };
  return null;
}

function ticks(from, to) {
  const rough = (to - from) / 9;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => +((first + index) * step).toFixed(6));
}

function renderStrip() {
  const axis = stripAxis();
  const strip = byId("strip");
  strip.toggleAttribute("hidden", !axis);
  if (!axis) return byId("strip-note").replaceChildren("These stills have no distances to place them by.");

  const placed = findings().filter((one) => one[axis.start] != null);
  const positions = placed.flatMap((one) => [one[axis.start], one[axis.end] ?? one[axis.start]]);
  const from = Math.min(axis.from, ...positions);
  const to = Math.max(axis.to, ...positions, from + 1e-3);
  const [left, right, pipeTop, laneTop, laneHeight] = [130, 975, 26, 66, 26];
  const x = (value) => left + ((value - from) / (to - from)) * (right - left);
  const lanes = [...new Set(placed.map((one) => one.label))];
  const bottom = laneTop + laneHeight * (lanes.length - 0.5);
  const caption = (y, text) => svg("text", { x: left - 16, y: y + 4, "text-anchor": "end" }, text);

  const parts = [
    svg("pattern", { id: "hatch", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
      svg("rect", { width: 6, height: 6, fill: "#fff" }), svg("rect", { width: 3, height: 6, fill: "#a32a1d" })),
    caption(10, axis.name),
    ...ticks(from, to).flatMap((value) => [
      svg("line", { x1: x(value), x2: x(value), y1: 19, y2: bottom, stroke: "#e1e5e9" }),
      svg("text", { x: x(value), y: 14, "text-anchor": "middle" }, axis.text(value)),
    ]),
    svg("rect", { x: left, y: pipeTop, width: right - left, height: 20, rx: 3, fill: "#c3ccd4", stroke: "#586672" }),
    ...lanes.map((label, lane) => caption(laneTop + lane * laneHeight, spoken(label).slice(0, 17))),
  ];
  const span = (start, end) => ({ x: Math.min(x(start), x(end)), width: Math.max(3, Math.abs(x(end) - x(start))) });
  const gaps = survey.coverage.not_inspected.filter((gap) => !gap.image);
  for (const gap of gaps) {
    const place = span(gap[`start_${axis.gap}`] ?? from, gap[`end_${axis.gap}`] ?? to);
    parts.push(svg("rect", { ...place, class: "gap", y: pipeTop, height: 20, fill: "url(#hatch)" }, svg("title", {}, `Not inspected: ${gap.reason}`)));
  }
  for (const one of placed) {
    const [start, y] = [one[axis.start], laneTop + lanes.indexOf(one.label) * laneHeight];
    const place = span(start, one[axis.end] ?? start);
    const paint = { fill: kindOf(one.label).colour, stroke: "#17222b" };
    parts.push(
      svg("a", { href: `#observation-${one.id}`, class: "mark" },
        svg("title", {}, `${one.number}. ${spoken(one.label)}, ${placeText(one)}`),
        svg("rect", { ...place, ...paint, y: pipeTop + 4, height: 12, "stroke-width": 0.5 }),
        svg("rect", { ...place, ...paint, y: y - 3, height: 6 }),
        svg("circle", { ...paint, cx: x(start), cy: y, r: 10 }),
        svg("text", { x: x(start), y: y + 3.5, "text-anchor": "middle", "font-size": 10 }, one.number)));
  }
  strip.setAttribute("viewBox", `0 0 1000 ${Math.max(bottom, 52) + 2}`);
  strip.replaceChildren(...parts);
  const unplaced = findings().length - placed.length;
  byId("strip-note").replaceChildren(
    gaps.length ? "Hatched stretches were not inspected. " : "",
    unplaced ? `Not drawn, for want of a ${axis.gap}: ${plural(unplaced, "observation")}.` : "");
}

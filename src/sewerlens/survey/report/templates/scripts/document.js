// Keeps the client's report, which is complete without scripts, in step with this browser's decisions.
const pictureSources = new Map([...document.querySelectorAll("[data-picture]")].map((node) => [node.dataset.picture, node.src || node.textContent]));

function paintBox(node, box, [width, height]) {
  node.hidden = !box;
  if (!box) return;
  const [left, top, right, bottom] = box.map((corner, index) => (100 * corner) / (index % 2 ? height : width));
  Object.assign(node.style, { left: `${left}%`, top: `${top}%`, width: `${right - left}%`, height: `${bottom - top}%` });
}

function paintCard(card, { id, frame, box }) {
  const [picture, image] = [report.pictures[frame], card.querySelector("img")];
  card.id = `observation-${id}`;
  card.querySelector(".picture").hidden = !picture;
  if (!picture) return;
  if (!image.src) Object.assign(image, { src: pictureSources.get(frame), width: picture.size[0], height: picture.size[1] });
  paintBox(card.querySelector(".box"), box, picture.size);
}

function paintRun(section, run) {
  const all = alongThePipe([...observations.values()].filter((observation) => runOf(observation) === run));
  const standing = all.filter((observation) => observation.review !== "rejected");
  const parts = { row: "tbody.rows", card: ".cards", mark: ".diagram" };
  for (const [name, selector] of Object.entries(parts)) {
    const home = section.querySelector(selector);
    const nodes = new Map([...home.querySelectorAll("[data-id]")].map((node) => [node.dataset.id, node]));
    nodes.forEach((node) => node.remove());
    for (const observation of all) {
      const node = nodes.get(observation.id) ?? copyOf(`new-${name}`);
      node.hidden = observation.review === "rejected";
      if (name === "mark") {
        paintMark(node, observation, home);
        continue;
      }
      paintState(node, observation);
      fillTexts(node, { ...textsOf(observation), grade: observation.own.length ? "" : report.grades[observation.id] });
      if (name === "card") paintCard(node, observation);
      else node.querySelector("a").href = `#observation-${observation.id}`;
      home.append(node);
    }
  }
  setText(section.querySelector(".headline"), headline(standing, run));
  const counts = [...grouped(standing, "label")].map(([label, { length }]) =>
    html("span", { class: "chip", style: `--colour:${choiceOf(label).colour}` }, `${spoken(label)}: ${length}`));
  section.querySelector(".counts").replaceChildren(...counts.flatMap((chip) => [chip, " "]));
  section.querySelectorAll(".if-any").forEach((part) => (part.hidden = !standing.length));
  const isChanged = all.some(({ own }) => own.length) || report.observations.some((gone) => runOf(gone) === run && !observations.has(gone.id));
  section.querySelector(".unapplied").hidden = !isChanged;
  section.querySelector(".grade").hidden = isChanged;
}

let paintedDecisions = "";

function paintDocument() {
  const decisions = unapplied().map((decision) => decision.id).join();
  if (decisions !== paintedDecisions) report.runs.forEach((run) => paintRun(byId(`run-${run.number}`), run));
  paintedDecisions = decisions;
}

addEventListener("beforeprint", paintDocument);
matchMedia("print").addEventListener("change", paintDocument);

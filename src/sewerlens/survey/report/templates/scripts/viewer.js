// The large picture: zooming, boxes, drawing one, and the clip.
const MOST_ZOOM = 8;
const pictureKeys = Object.keys(report.pictures).sort();
const [stage, frame] = [byId("stage"), byId("frame")];
const viewer = { key: null, zoom: 1, centre: [0.5, 0.5], isDrawing: false };
const within = (value, low, high) => Math.min(high, Math.max(low, value));

function zoomTo(zoom, centre = viewer.centre) {
  viewer.zoom = within(zoom, 1, MOST_ZOOM);
  viewer.centre = centre.map((share) => within(share, 0.5 / viewer.zoom, 1 - 0.5 / viewer.zoom));
  Object.entries({ zoom: viewer.zoom, x: viewer.centre[0], y: viewer.centre[1] }).forEach(([name, value]) => frame.style.setProperty(`--${name}`, value));
  byId("zoom").setAttribute("aria-pressed", viewer.zoom > 1);
}

function toggleZoom() {
  const box = subject() && boxIn(subject(), viewer.key);
  if (viewer.zoom > 1 || !box) return zoomTo(viewer.zoom > 1 ? 1 : 2.5);
  const [x1, y1, x2, y2] = box.map((corner, index) => corner / report.pictures[viewer.key].size[index % 2]);
  zoomTo(within(0.8 / Math.max(x2 - x1, y2 - y1), 1.5, 5), [(x1 + x2) / 2, (y1 + y2) / 2]);
}

const boxIn = (observation, key) => (observation.frame === key ? observation.box : observation.other_boxes[key]);

function showPicture(key) {
  stopClip();
  viewer.key = report.pictures[key] ? key : null;
  if (!viewer.key) return;
  const [width, height] = report.pictures[key].size;
  frame.style.setProperty("--ratio", width / height);
  byId("picture").src = pictureSources.get(key);
  byId("scrub").value = pictureKeys.indexOf(key);
}

function paintViewer() {
  const [{ key }, shown] = [viewer, subject()];
  frame.hidden = byId("complete-row").hidden = !key;
  byId("no-picture").hidden = Boolean(key);
  byId("play").disabled = !byId(`clip-${shown?.id}`);
  byId("draw").disabled = !(isAdding() ? key : report.pictures[shown?.frame]);
  byId("draw").setAttribute("aria-pressed", viewer.isDrawing);
  stage.classList.toggle("drawing", viewer.isDrawing);
  byId("own-picture").hidden = !report.pictures[shown?.frame] || shown.frame === key;
  setText(byId("picture-place"), key && pictureText(key));
  if (!key) return;
  const { size, complete } = pictureOf(key);
  const standing = [...observations.values()].filter((observation) => observation.review !== "rejected");
  const others = standing.filter((other) => other.id !== shown?.id && boxIn(other, key)).map((other) => {
    const node = html("div", { class: "box other" }, html("span", {}, `${other.number} ${spoken(other.label)}`));
    paintBox(node, boxIn(other, key), size);
    return node;
  });
  byId("other-boxes").replaceChildren(...others);
  paintBox(byId("box"), shown && boxIn(shown, key), size);
  byId("complete").checked = complete;
  const unboxed = complete && standing.find((observation) => observation.frame === key && !observation.box);
  setText(byId("complete-note"), unboxed ? `Kept out of training until no. ${unboxed.number} has a box.` : "");
}

function stopClip() {
  const video = byId("clip");
  if (video.hidden) return;
  URL.revokeObjectURL(video.src);
  video.pause();
  video.hidden = true;
  byId("play").setAttribute("aria-pressed", false);
}

function toggleClip() {
  const [video, source] = [byId("clip"), byId(`clip-${subject()?.id}`)];
  if (!video.hidden || !source) return stopClip();
  // Safari plays video from a blob, but not from a data URL.
  const bytes = Uint8Array.from(atob(source.textContent), (character) => character.charCodeAt(0));
  Object.assign(video, { src: URL.createObjectURL(new Blob([bytes], { type: "video/mp4" })), hidden: false });
  byId("play").setAttribute("aria-pressed", true);
}

function sharesAt({ clientX, clientY }) {
  const { left, top, width, height } = frame.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height];
}

// The point under the pointer stays there.
function zoomAbout(point, factor) {
  const [held, kept] = [sharesAt(point), viewer.zoom / within(viewer.zoom * factor, 1, MOST_ZOOM)];
  zoomTo(viewer.zoom * factor, viewer.centre.map((share, axis) => held[axis] + (share - held[axis]) * kept));
}

function boxBetween(first, second) {
  const { size } = report.pictures[viewer.key];
  const [a, b] = [first, second].map((point) => sharesAt(point).map((share, axis) => Math.round(within(share, 0, 1) * size[axis])));
  const box = [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.max(a[0], b[0]), Math.max(a[1], b[1])];
  return Math.min(box[2] - box[0], box[3] - box[1]) < 3 ? null : box;
}

const pointers = new Map();

stage.onpointerdown = (event) => {
  if (!viewer.key || event.button || event.target.closest("button, label")) return;
  stage.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, { down: event, last: event });
};

stage.onpointermove = (event) => {
  const pointer = pointers.get(event.pointerId);
  if (!pointer) return;
  const other = [...pointers.values()].find((touch) => touch !== pointer);
  if (other) {
    const apart = (point) => Math.hypot(point.clientX - other.last.clientX, point.clientY - other.last.clientY) + 1;
    zoomAbout(other.last, apart(event) / apart(pointer.last));
    pointer.pinched = other.pinched = true;
  } else if (viewer.isDrawing && !pointer.pinched) {
    paintBox(byId("box"), boxBetween(pointer.down, event), report.pictures[viewer.key].size);
  } else {
    const [from, to] = [sharesAt(pointer.last), sharesAt(event)];
    zoomTo(viewer.zoom, viewer.centre.map((share, axis) => share + from[axis] - to[axis]));
  }
  pointer.last = event;
};

stage.onpointerup = stage.onpointercancel = (event) => {
  const pointer = pointers.get(event.pointerId);
  pointers.delete(event.pointerId);
  const box = pointer && event.type === "pointerup" && viewer.isDrawing && !pointer.pinched && boxBetween(pointer.down, event);
  if (box) setBox(box);
  else paintViewer();
};

stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  if (viewer.key) zoomAbout(event, event.deltaY < 0 ? 1.2 : 1 / 1.2);
}, { passive: false });

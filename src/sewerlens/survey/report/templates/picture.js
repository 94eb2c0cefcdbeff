// A frame with boxes drawn over it, so that they can be edited and print sharply.
const kindOf = (label) => kinds.get(label) ?? { colour: "#ffffff", code: null, pacp: null };
const swatch = (label) => html("span", { class: "swatch", style: `background:${kindOf(label).colour}` });

function boxShape(key, label, [x1, y1, x2, y2], { dashed = false } = {}) {
  const size = survey.pictures[key].size[0] / 36;
  const colour = kindOf(label).colour;
  const outline = { x: x1, y: y1, width: x2 - x1, height: y2 - y1, stroke: colour };
  if (!dashed) return svg("rect", outline);
  const caption = svg("text", { x: x1 + 4, y: y1 + size, fill: colour, "font-size": size }, spoken(label));
  return svg("g", {}, svg("rect", { ...outline, "stroke-dasharray": "6 4" }), caption);
}

function picture(key, shapes) {
  const [width, height] = survey.pictures[key].size;
  const image = html("img", { src: byId(`picture-${key}`).textContent, alt: "", width, style: `aspect-ratio:${width}/${height}` });
  return html("div", { class: "picture" }, image, svg("svg", { viewBox: `0 0 ${width} ${height}` }, shapes));
}

function toggleClip(card, id) {
  const playing = card.querySelector("video");
  if (playing) return playing.remove();
  // Safari plays video from a blob, but not from a data URL.
  const bytes = Uint8Array.from(atob(byId(`clip-${id}`).textContent.split(",")[1]), (one) => one.charCodeAt(0));
  const src = URL.createObjectURL(new Blob([bytes], { type: "video/mp4" }));
  const video = html("video", { src, controls: "", loop: "", autoplay: "", playsinline: "" });
  video.muted = true;
  card.querySelector(".picture").append(video);
}

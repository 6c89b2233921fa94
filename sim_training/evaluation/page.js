const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555"];
const MODE_COLOURS = {
  homing: "#f5dfae", "putting back": "#f5dfae", "backing out": "#f5dfae",
  ready: "#c4e8cf", running: "#c3daf7", teleoperated: "#e2cdf5", fault: "#f6bdb8",
};
const colour = (index) => COLOURS[index % COLOURS.length];

function draw(parent, tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

// Draws a frame with its ends labelled, and returns the maps from values to pixels.
function axes(svg, [left, right, across], [bottom, top, up]) {
  const width = svg.width.baseVal.value - 52, height = svg.height.baseVal.value - 32;
  const label = (x, y, anchor, text) => draw(svg, "text", { x, y, "text-anchor": anchor }, text);
  draw(svg, "rect", { x: 44, y: 8, width, height, fill: "none", stroke: "#c4cad3" });
  label(44, height + 24, "start", Math.round(left));
  label(44 + width / 2, height + 24, "middle", across);
  label(44 + width, height + 24, "end", Math.round(right));
  label(40, height + 8, "end", Math.round(bottom));
  label(40, 12 + height / 2, "end", up);
  label(40, 18, "end", Math.round(top));
  return [
    (value) => 44 + (width * (value - left)) / (right - left || 1),
    (value) => 8 + (height * (top - value)) / (top - bottom || 1),
  ];
}

function curve(svg, points, stroke) {
  draw(svg, "polyline", { points: points.join(" "), fill: "none", stroke });
}

function cursor(svg, places) {
  const line = draw(svg, "path", { stroke: "#1c2430" });
  return (sample) => line.setAttribute("d", `M${places[sample]} 8V${svg.height.baseVal.value - 24}`);
}

function legend(parent, names) {
  names.forEach((name, index) => {
    const entry = parent.appendChild(document.createElement("span"));
    entry.style.color = colour(index);
    entry.textContent = `● ${name} `;
  });
}

function drawScatter(svg) {
  const groups = [...new Set(data.episodes.map((episode) => episode.group))];
  const means = data.episodes.map(({ errors }) => errors.flat().reduce((a, b) => a + b) / errors.flat().length);
  const [x, y] = axes(svg, [0, 1.1 * Math.max(...means), "mean concept error, mm"], [0, 500, "return"]);
  data.episodes.forEach((episode, index) => {
    const link = draw(svg, "a", { href: `#episode${index + 1}` });
    const stroke = colour(groups.indexOf(episode.group)), fill = episode.success ? stroke : "white";
    draw(link, "circle", { cx: x(means[index]), cy: y(episode.return), r: 4, stroke, fill, "stroke-width": 2 });
  });
  legend(document.getElementById("groups"), groups);
  document.getElementById("groups").append("A hollow dot is a failure.");
}

// Each of the following returns what shows one sample.
function errorPlot(svg, { seconds, errors }) {
  const top = Math.max(1.3 * data.tolerance, ...errors.flat());
  const [x, y] = axes(svg, [0, seconds.at(-1), "seconds"], [0, top, "mm"]);
  const level = y(data.tolerance);
  draw(svg, "path", { d: `M${x(0)} ${level}H${x(seconds.at(-1))}`, stroke: "#888", "stroke-dasharray": 4 });
  data.names.forEach((_, concept) => {
    const known = errors.map((row, sample) => [seconds[sample], row[concept]]).filter(([, error]) => error !== null);
    if (known.length) curve(svg, known.map(([time, error]) => [x(time), y(error)]), colour(concept));
  });
  return cursor(svg, seconds.map(x));
}

// A robot's mode, force and actions, on one axis of time.
function timeline(part, { seconds, robot: { modes, forces, actions } }) {
  const end = Math.max(seconds.at(-1), ...[modes, forces, actions].map((rows) => rows.at(-1)?.[0] ?? 0));
  const plot = (svg, rows, range) => {
    const [x, y] = axes(svg, [0, end, "seconds"], range);
    rows[0]?.slice(1).forEach((_, index) => curve(svg, rows.map((row) => [x(row[0]), y(row[index + 1])]), colour(index)));
    return x;
  };
  const x = plot(part(".forces"), forces, [0, Math.max(10, ...forces.map((row) => row[1])), "N"]);
  plot(part(".actions"), actions, [-1, 1, ""]);
  legend(part(".actions + figcaption"), ["x", "y", "z", "roll", "pitch", "yaw", "grip"]);
  modes.forEach(([from, mode, cause], index) => {
    const width = x(modes[index + 1]?.[0] ?? end) - x(from), fill = MODE_COLOURS[mode] ?? "#d8dde4";
    const band = draw(part(".modes"), "svg", { x: x(from), y: 8, width: Math.max(width, 2), height: 24 });
    draw(draw(band, "rect", { width: "100%", height: 24, fill }), "title", {}, cause || mode);
    if (width > 7 * mode.length + 4) draw(band, "text", { x: 4, y: 16 }, mode);
  });
  return [".modes", ".forces", ".actions"].map((plotted) => cursor(part(plotted), seconds.map(x)));
}

function map(svg, episode) {
  const points = [...episode.predicted, ...episode.true].flat().filter((point) => point[0] !== null);
  if (!points.length) return () => {};
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]).sort((a, b) => a - b));
  const reach = 30 + Math.max(xs.at(-1) - xs[0], ys.at(-1) - ys[0]) / 2;
  const [midX, midY] = [xs, ys].map((values) => (values[0] + values.at(-1)) / 2);
  const [across, down] = axes(svg, [midY - reach, midY + reach, "y, mm"], [midX + reach, midX - reach, "x"]);
  const marks = draw(svg, "g", {});
  return (sample) => {
    marks.replaceChildren();
    data.names.forEach((_, concept) => {
      const mark = ([x, y], style) => x === null || draw(marks, "circle", { cx: across(y), cy: down(x), ...style });
      mark(episode.true[sample][concept], { r: 3, fill: colour(concept) });
      mark(episode.predicted[sample][concept], { r: 7, fill: "none", stroke: colour(concept), "stroke-width": 2 });
    });
  };
}

function video(canvas, { picture, width, height }, onload) {
  const film = Object.assign(new Image(), { onload, src: picture });
  Object.assign(canvas, { width, height });
  return (sample) => {
    const left = (sample % data.columns) * width, top = Math.floor(sample / data.columns) * height;
    canvas.getContext("2d").drawImage(film, left, top, width, height, 0, 0, width, height);
  };
}

function showEpisode(section, episode) {
  const part = (selector) => section.querySelector(selector);
  const slider = part("input"), redraw = () => slider.oninput();
  const panels = [video(part(".view"), episode.film, redraw), map(part(".map"), episode), errorPlot(part(".errors"), episode)];
  if (episode.robot) panels.push(video(part(".camera"), episode.robot.film, redraw), ...timeline(part, episode));
  let timer = null;
  slider.max = episode.seconds.length - 1;
  slider.value = episode.opening ?? 0;
  slider.oninput = () => {
    panels.forEach((show) => show(slider.valueAsNumber));
    part("output").textContent = `${episode.seconds[slider.valueAsNumber].toFixed(1)} s`;
  };
  const advance = () => {
    slider.value = (slider.valueAsNumber + 1) % episode.seconds.length;
    slider.oninput();
  };
  part("button").onclick = () => {
    timer = timer ? clearInterval(timer) : setInterval(advance, 200);
    part("button").textContent = timer ? "Pause" : "Play";
  };
  part(".legend").append("Error: ");
  legend(part(".legend"), data.names);
}

if (document.getElementById("scatter")) drawScatter(document.getElementById("scatter"));
document.querySelectorAll("section").forEach((section, index) => showEpisode(section, data.episodes[index]));

// The page keeps no state of the robot: it draws what the server last said, and sends commands.
import { driveByKeyboard } from "./keyboard.js";
import { Scene } from "./scene.js";

const POLL_MS = 120, NOTE_MS = 8000, TIMEOUT_MS = 8000;
const WATCH_ONLY = "This view only watches and stops. Start it with --control to do more.";
const OFFLINE = {
  title: "No connection",
  sentence: "This page has lost its server, so it is out of date and Stop does nothing. Use the robot's own stop button.",
  tone: "fault",
};
const $ = (id) => document.getElementById(id);
const isOn = (id) => $(id).getAttribute("aria-pressed") === "true";
const turn = (id, on) => $(id).setAttribute("aria-pressed", on);
const pause = () => new Promise((resolve) => setTimeout(resolve, POLL_MS));
let state = { why_not: {} }, note = { text: "", until: 0 };

const ask = (path, options) =>
  fetch(path, { headers: { "X-Cggt": "page" }, signal: AbortSignal.timeout(TIMEOUT_MS), ...options });

function say(text) {
  note = { text, until: Date.now() + NOTE_MS };
  showNote();
}

async function send(name, more) {
  const sent = ask("command", { method: "POST", body: JSON.stringify({ name, ...more }) });
  return (await sent.then((answer) => answer.json()).catch(() => ({ refusal: OFFLINE.sentence }))).refusal;
}

async function command(name, more) {
  say("");
  const refusal = await send(name, more);
  say(refusal);
  return !refusal;
}

// A click means a place once after "Choose a place", and whenever the hand holds an object.
async function click(where) {
  const name = isOn("choose-place") || state.is_holding ? "place" : "object";
  if (await command(name, where)) turn("choose-place", false);
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Rebuilding an element under a finger would swallow the tap.
function whenChanged(element, value, build) {
  const key = JSON.stringify(value);
  if (element.shown !== key) element.replaceChildren(...build());
  element.shown = key;
}

function svg(name, attributes, title) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  if (title) element.append(Object.assign(svg("title", {}), { textContent: title }));
  return element;
}

function showHeadline({ title, sentence, tone }) {
  setText($("title"), title);
  setText($("sentence"), sentence);
  $("bar").className = tone;
}

function showNote() {
  const usual = state.may_control === false ? WATCH_ONLY : isOn("choose-place") ? "Click or tap where the object should go." : "";
  setText($("note"), (Date.now() < note.until && note.text) || usual);
}

function showControls() {
  for (const button of document.querySelectorAll("[data-command], [data-needs]")) {
    const why = state.why_not[button.dataset.command ?? button.dataset.needs] ?? WATCH_ONLY;
    button.setAttribute("aria-disabled", Boolean(why));
    button.title = why;
  }
  if (state.why_not.place !== "") turn("choose-place", false);
  $("object-step").classList.toggle("done", state.has_object || state.is_holding);
  $("place-step").classList.toggle("done", state.has_place);
  showNote();
}

function showMarks() {
  $("no-picture").hidden = Boolean(state.picture);
  const { size: [width, height], objects, lines } = state.picture ?? { size: [], objects: [], lines: {} };
  if (width) $("picture").setAttribute("viewBox", `0 0 ${width} ${height}`);
  const pixel = ([across, down]) => `${across * width},${down * height}`;
  whenChanged($("marks"), state.picture, () => [
    ...objects.map(({ contour, kind, why }) => svg("polygon", { points: contour.map(pixel).join(" "), class: kind }, why)),
    ...Object.entries(lines).filter(([, each]) => each.length).map(([name, each]) => svg("path", {
      d: each.map(([from, to]) => `M${pixel(from)}L${pixel(to)}`).join(""),
      class: name,
      stroke: `rgb(${state.colours[name]})`,
    })),
  ]);
  for (const item of $("legend").children) item.style.color = `rgb(${state.colours?.[item.dataset.colour]})`;
}

function showFolds() {
  const { simulator, force, nodes } = state;
  $("simulator").hidden = !simulator;
  if (simulator) {
    const faults = Object.entries(simulator.faults);
    whenChanged($("fault"), faults, () => faults.map(([name, label]) => new Option(label, name)));
    setText($("injected"), simulator.injected && `· ${simulator.injected}`);
  }
  const [newtons, limit] = force ?? [0, 1];
  Object.assign($("force"), { max: limit, high: 0.7 * limit, value: newtons });
  setText($("newtons"), force ? `${newtons.toFixed(0)} N of ${limit}` : "not known");
  whenChanged($("nodes"), nodes, () => nodes.map(([name, level, message]) => {
    const row = Object.assign(document.createElement("tr"), { className: level });
    for (const text of [name.replace("cggt_", ""), level, message]) row.insertCell().textContent = text;
    return row;
  }));
}

async function showImage(path, element, attribute) {
  const blob = await (await ask(path)).blob();
  if (!blob.size) return;
  const [before, url] = [element.getAttribute(attribute), URL.createObjectURL(blob)];
  const loading = Object.assign(new Image(), { src: url });
  await loading.decode();
  element.setAttribute(attribute, url);
  URL.revokeObjectURL(before);
}

async function repeat(step) {
  for (;;) {
    await step().catch(() => {});
    await pause();
  }
}

const scene = new Scene($("scene"), (ray) => click({ ray }));

repeat(async () => {
  const answer = await ask("state").then((each) => each.json()).catch(() => null);
  document.querySelector("main").classList.toggle("offline", !answer);
  showHeadline(answer?.headline ?? OFFLINE);
  if (!answer) return;
  state = answer;
  showControls();
  showMarks();
  showFolds();
});

repeat(async () => {
  await new Promise(requestAnimationFrame);
  if (!isOn("show-masks")) return showImage("colour", $("frame"), "href");
  await Promise.all(["overlay", "masked"].map((name) => showImage(name, $(name), "src")));
});

repeat(async () => {
  if (!state.cell || !scene.isVisible) return;
  const read = async (path) => (await ask(path)).arrayBuffer();
  if (scene.model !== state.cell.model) scene.setModel(state.cell.model, await read("model"));
  const cloud = await read("cloud");
  await scene.show(state, cloud);
});

for (const button of document.querySelectorAll("[data-command]")) button.onclick = () => command(button.dataset.command);
$("stop").onclick = () => command("stop");
addEventListener("keydown", (event) => event.key === "Escape" && command("stop"), true);
$("inject").onclick = () => command("inject", { text: $("fault").value });
$("release").onclick = () =>
  (!state.is_holding || confirm("The object will fall unless someone holds it. Open the fingers?")) && command("release");
$("words").onsubmit = (event) => {
  event.preventDefault();
  command("object", { text: $("text").value });
};
$("choose-place").onclick = () => {
  turn("choose-place", !isOn("choose-place") && state.why_not.place === "");
  say(state.why_not.place ?? "");
};
$("drive").onclick = () => {
  turn("drive", !isOn("drive") && state.why_not.drive === "");
  $("keys").hidden = !isOn("drive");
  $("drive").blur();
  say(state.why_not.drive ?? "");
};
const pageName = crypto.randomUUID();
driveByKeyboard(() => isOn("drive"), async (action) => {
  const refusal = await send("drive", { action, text: pageName });
  if (action && refusal) say(refusal);
});
$("show-masks").onclick = () => {
  turn("show-masks", !isOn("show-masks"));
  $("masks").hidden = !isOn("show-masks");
};
$("picture").onclick = ({ clientX, clientY }) => {
  if (!state.picture) return;
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform($("picture").getScreenCTM().inverse());
  const at = [x / state.picture.size[0], y / state.picture.size[1]];
  if (at.every((share) => share >= 0 && share <= 1)) click({ at });
};

// Drives the arm from the keyboard. The space bar is the dead-man button.
const PERIOD_MS = 40, MOVE = 0.25, TURN = 0.15;
// For each entry of the action: the key that raises it, the key that lowers it, and by how much.
const AXES = [["KeyW", "KeyS", MOVE], ["KeyA", "KeyD", MOVE], ["KeyR", "KeyF", MOVE], [], [], ["KeyQ", "KeyE", TURN], ["KeyC", "KeyV", 1]];

// While `isOn()`, it calls `send` with each action, or with null if the space bar is up.
export async function driveByKeyboard(isOn, send) {
  const down = new Set();
  const isTyping = (event) => event.target instanceof HTMLInputElement;
  addEventListener("keydown", (event) => {
    if (!isOn() || isTyping(event)) return;
    if (event.code === "Space") event.preventDefault();
    if (!event.repeat) down.add(event.code);
  });
  addEventListener("keyup", (event) => {
    if (down.delete(event.code) && event.code === "Space") event.preventDefault();
  });
  // A window that loses the focus never hears that a key has come up.
  addEventListener("blur", () => down.clear());

  for (;;) {
    const period = new Promise((resolve) => setTimeout(resolve, PERIOD_MS));
    const action = AXES.map(([more, less, size = 0]) => size * (down.has(more) - down.has(less)));
    if (isOn()) await send(down.has("Space") ? action : null);
    await period;
  }
}

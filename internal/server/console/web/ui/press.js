// A click is lost if its button is replaced or moved between the press and the release, so redraws wait for the release.

/** The newest redraw of each part that waits. @type {Map<object, () => void>} */
const waiting = new Map();
let pressed = false;

function release() {
  pressed = false;
  // The click comes after the release, in the same task.
  setTimeout(() => {
    if (pressed) return;
    for (const [part, redraw] of waiting) whenReleased(part, redraw);
  });
}

// A context menu and a select's list swallow the release of the press that opened them.
addEventListener('pointerdown', (event) => (pressed = event.button === 0 && !(event.target instanceof HTMLSelectElement)), true);
addEventListener('keydown', (event) => (pressed ||= event.key === ' ' && event.target instanceof HTMLButtonElement), true);
for (const type of ['pointerup', 'pointercancel', 'contextmenu']) addEventListener(type, release, true);
addEventListener('keyup', (event) => event.key === ' ' && release(), true);
addEventListener('blur', release);

/** Redraws a part now, or else when the press has ended. @param {object} part @param {() => void} redraw */
export function whenReleased(part, redraw) {
  if (pressed) return void waiting.set(part, redraw);
  waiting.delete(part);
  redraw();
}

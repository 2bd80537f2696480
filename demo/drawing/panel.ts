// The panel that reads a drawn digit.
import { find, html, write } from "../dom.js";
import { messageOf } from "../remote.js";
import type { Classifier } from "../training/run.js";
import { makePad } from "./pad.js";

interface Question {
  readonly pixels: Uint8Array | null;
  readonly classifier: Classifier | null;
}

/** Starts the panel. It guesses again whenever the drawing or the classifier changes. */
export function startDrawing() {
  const rows = Array.from({ length: 10 }, (_, digit) => html("li", `${digit}`));
  find("chances", HTMLElement).append(...rows);
  let question: Question = { pixels: null, classifier: null };

  function render(chances: readonly number[], hint = ""): void {
    const best = chances.indexOf(Math.max(...chances));
    write("guess", best < 0 ? "?" : `${best}`);
    write("hint", hint);
    for (const [digit, row] of rows.entries()) {
      row.style.setProperty("--chance", `${chances[digit] ?? 0}`);
      row.classList.toggle("best", digit === best);
    }
  }

  /** An answer is shown only if its question is still the latest. */
  function ask(own: Question): void {
    question = own;
    if (own.pixels && own.classifier) {
      own.classifier(own.pixels).then(
        (chances) => own === question && render(chances),
        (error) => own === question && render([], messageOf(error)),
      );
    } else render([], own.pixels ? "Train a model first." : "");
  }

  const [canvas, cursor] = [find("pad", HTMLCanvasElement), find("pen", HTMLElement)];
  find("clear", HTMLButtonElement).onclick = makePad(canvas, cursor, (pixels) => ask({ ...question, pixels }));
  return {
    useClassifier(classifier: Classifier | null): void {
      if (classifier !== question.classifier) ask({ ...question, classifier });
    },
  };
}

// A canvas to draw on, with one pointer at a time or with the keyboard.

type Point = [x: number, y: number];

const KEY_STEP = 14;
const DIRECTIONS: Partial<Record<string, Point>> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

function penOf(canvas: HTMLCanvasElement): CanvasRenderingContext2D {
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  if (!pen) throw new Error("This browser cannot draw on a canvas.");
  return pen;
}

/**
 * The drawing as MNIST has its digits: fitted into 20 × 20 pixels, with its centre of mass in the middle of 28 × 28.
 * An empty canvas gives `null`.
 */
function asDigit(canvas: HTMLCanvasElement): Uint8Array | null {
  const { data } = penOf(canvas).getImageData(0, 0, canvas.width, canvas.height);
  const axes = [0, 1].map(() => ({ low: Infinity, high: 0, moment: 0 }));
  let mass = 0;
  for (let i = 0; i < data.length / 4; i++) {
    const ink = data[4 * i + 3];
    if (ink === 0) continue;
    mass += ink;
    for (const [index, place] of [i % canvas.width, Math.floor(i / canvas.width)].entries()) {
      const { low, high, moment } = axes[index];
      axes[index] = { low: Math.min(low, place), high: Math.max(high, place), moment: moment + ink * place };
    }
  }
  if (mass === 0) return null;
  const scale = 20 / Math.max(...axes.map(({ low, high }) => high - low), 1);
  const [left, top] = axes.map(({ moment }) => 14 - (scale * moment) / mass);
  const small = penOf(Object.assign(document.createElement("canvas"), { width: 28, height: 28 }));
  small.imageSmoothingQuality = "high";
  small.drawImage(canvas, left, top, scale * canvas.width, scale * canvas.height);
  return new Uint8Array(small.getImageData(0, 0, 28, 28).data.filter((_, i) => i % 4 === 3));
}

/**
 * Lets a canvas be drawn on, and calls `onDigit` with its pixels after each stroke. `cursor` shows where the keyboard's
 * pen is. Returns a function that clears the canvas.
 */
export function makePad(
  canvas: HTMLCanvasElement,
  cursor: HTMLElement,
  onDigit: (pixels: Uint8Array | null) => void,
): () => void {
  const pen = Object.assign(penOf(canvas), { lineWidth: 22, lineCap: "round", strokeStyle: "#eef2ff" });
  let place: Point = [canvas.width / 2, canvas.height / 4];
  /** What holds the pen down: the id of a pointer, or the keyboard. */
  let holder: number | "keyboard" | null = null;

  function moveTo(next: Point): void {
    if (holder !== null) {
      pen.beginPath();
      pen.moveTo(...place);
      pen.lineTo(next[0] + 0.01, next[1]); // A line of no length would leave no dot.
      pen.stroke();
    }
    place = next;
    cursor.style.left = `${(100 * place[0]) / canvas.width}%`;
    cursor.style.top = `${(100 * place[1]) / canvas.height}%`;
  }
  function hold(by: typeof holder, at = place): void {
    [holder, place] = [by, at];
    cursor.classList.toggle("down", by !== null);
    moveTo(at);
  }
  function clear(): void {
    hold(null);
    pen.clearRect(0, 0, canvas.width, canvas.height);
    onDigit(null);
  }
  const pointOf = ({ offsetX, offsetY }: PointerEvent): Point => [
    (offsetX * canvas.width) / canvas.clientWidth,
    (offsetY * canvas.height) / canvas.clientHeight,
  ];

  canvas.onpointerdown = (event) => {
    if (typeof holder === "number" || event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    hold(event.pointerId, pointOf(event));
  };
  canvas.onpointermove = (event) => event.pointerId === holder && moveTo(pointOf(event));
  canvas.onlostpointercapture = ({ pointerId }) => {
    if (pointerId !== holder) return;
    hold(null);
    onDigit(asDigit(canvas));
  };
  canvas.onkeydown = (event) => {
    const direction = DIRECTIONS[event.key];
    const along = (axis: number, step: number) => Math.min(Math.max(place[axis] + KEY_STEP * step, 0), canvas.width);
    if (typeof holder === "number" || event.altKey) return;
    if (direction) moveTo([along(0, direction[0]), along(1, direction[1])]);
    else if (event.key === " " || event.key === "Enter") {
      if (!event.repeat) hold(holder ? null : "keyboard");
    } else if (event.key === "Delete" || event.key === "Backspace") clear();
    else return;
    event.preventDefault();
    if (holder) onDigit(asDigit(canvas));
  };
  hold(null);
  return clear;
}

/** The drawing as MNIST has its digits: fitted into 20 × 20 pixels, with its centre of mass in the middle of 28 × 28. */
function asDigit(canvas) {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const [low, high, moment] = [
    [Infinity, Infinity],
    [0, 0],
    [0, 0],
  ];
  let mass = 0;
  for (let i = 0; i < data.length / 4; i++) {
    const ink = data[4 * i + 3];
    if (ink === 0) continue;
    mass += ink;
    for (const [axis, place] of [i % canvas.width, Math.floor(i / canvas.width)].entries()) {
      [low[axis], high[axis]] = [Math.min(low[axis], place), Math.max(high[axis], place)];
      moment[axis] += ink * place;
    }
  }
  const scale = 20 / Math.max(high[0] - low[0], high[1] - low[1], 1);
  const small = new OffscreenCanvas(28, 28).getContext("2d");
  small.imageSmoothingQuality = "high";
  small.drawImage(
    canvas,
    ...moment.map((sum) => 14 - (scale * sum) / mass),
    scale * canvas.width,
    scale * canvas.height,
  );
  return new Uint8Array(small.getImageData(0, 0, 28, 28).data.filter((_, i) => i % 4 === 3));
}

/** Lets a canvas be drawn on, and calls `onDigit` with its pixels after each stroke. Returns a function that clears it. */
export function makePad(canvas, onDigit) {
  const pen = Object.assign(canvas.getContext("2d", { willReadFrequently: true }), {
    lineWidth: 22,
    lineCap: "round",
    lineJoin: "round",
    strokeStyle: "#eef2ff",
  });
  const draw = ({ offsetX, offsetY }) => {
    pen.lineTo((offsetX * canvas.width) / canvas.clientWidth, (offsetY * canvas.height) / canvas.clientHeight);
    pen.stroke();
  };
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    pen.beginPath();
    draw(event);
    draw(event);
    canvas.onpointermove = draw;
  };
  canvas.onlostpointercapture = () => {
    canvas.onpointermove = null;
    onDigit(asDigit(canvas));
  };
  return () => pen.clearRect(0, 0, canvas.width, canvas.height);
}

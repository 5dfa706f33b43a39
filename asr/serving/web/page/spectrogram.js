// A scrolling spectrogram, on the mel scale that the models hear.

const TOP_HZ = 8000;
const PIXELS_PER_S = 100;
const COLOURS = [[12, 10, 29], [75, 40, 140], [200, 70, 120], [250, 160, 80], [255, 250, 200]];

function colour(level) {
  const place = (level / 256) * (COLOURS.length - 1);
  const [from, to] = COLOURS.slice(Math.floor(place));
  return from.map((value, channel) => value + (to[channel] - value) * (place % 1));
}

/** Draws until the analyser's context is closed. */
export function drawSpectrogram(canvas, analyser) {
  const { width, height } = canvas;
  const { context } = analyser;
  const pen = canvas.getContext("2d");
  const levels = new Uint8Array(analyser.frequencyBinCount);
  const bins = Array.from({ length: height }, (_, row) => {
    const hertz = 700 * ((1 + TOP_HZ / 700) ** (1 - row / height) - 1);
    return Math.min(Math.round((hertz / context.sampleRate) * analyser.fftSize), levels.length - 1);
  });
  let drawn = 0;

  function draw() {
    if (context.state === "closed") return;
    const due = Math.floor(context.currentTime * PIXELS_PER_S);
    const columns = Math.min(due - drawn, width);
    drawn = due;
    analyser.getByteFrequencyData(levels);
    pen.drawImage(canvas, -columns, 0);
    bins.forEach((bin, row) => {
      pen.fillStyle = `rgb(${colour(levels[bin]).join(" ")})`;
      pen.fillRect(width - columns, row, columns, 1);
    });
    requestAnimationFrame(draw);
  }
  draw();
}

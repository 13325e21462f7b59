// Measures of a live picture. Each works on ImageData, whose values are sRGB from 0 to 255.

const CLIPPED = 252; // JPEG blurs the very top
const SHARP_EDGE = 90;
const BINS = 64;
const CHANNELS = ["#e5484d", "#46c46e", "#4d7dff"];

/** The histogram of each channel, and the share of pixels in which any channel clips. */
export function measure({ data }) {
  const histograms = CHANNELS.map(() => new Uint32Array(BINS));
  let clipped = 0;
  for (let i = 0; i < data.length; i += 4) {
    for (let c = 0; c < 3; c++) histograms[c][(data[i + c] * BINS) >> 8]++;
    if (clips(data, i)) clipped++;
  }
  return { histograms, clipped: clipped / (data.length / 4) };
}

function clips(data, i) {
  return data[i] >= CLIPPED || data[i + 1] >= CLIPPED || data[i + 2] >= CLIPPED;
}

/** A copy with red where it clips, or green where edges are sharp, or both. */
export function marked({ data, width, height }, { clipping, peaking }) {
  const copy = new Uint8ClampedArray(data);
  const row = 4 * width;
  for (let i = 0; i < data.length; i += 4) {
    if (clipping && clips(data, i)) {
      copy.set([255, 32, 64], i);
    } else if (peaking) {
      const green = i + 1;
      const across = 2 * data[green] - data[green - 4] - data[green + 4];
      const down = 2 * data[green] - data[green - row] - data[green + row];
      if (2 * (Math.abs(across) + Math.abs(down)) > SHARP_EDGE) copy.set([64, 255, 96], i);
    }
  }
  return new ImageData(copy, width, height);
}

export function drawHistogram(canvas, histograms) {
  const { width, height } = canvas;
  const context = canvas.getContext("2d");
  const tallest = Math.max(...histograms.flatMap((bins) => [...bins]));
  context.clearRect(0, 0, width, height);
  context.globalCompositeOperation = "screen";
  histograms.forEach((bins, channel) => {
    context.beginPath();
    context.moveTo(0, height);
    bins.forEach((count, bin) => {
      context.lineTo((bin * width) / (BINS - 1), height * (1 - 0.95 * Math.sqrt(count / tallest)));
    });
    context.lineTo(width, height);
    context.fillStyle = CHANNELS[channel];
    context.fill();
  });
}

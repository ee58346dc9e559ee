// A sample's flat pictures, their colour bars, and the values under the pointer.

const POINTER_HINT = "Point at a picture to read its values. Click to enlarge it and see its exact pixels.";
/** How many pixels from the pointer a sparse point may lie and still be read out. */
const POINTER_REACH = 5;

function paintColour(canvas, sample, edgeColour) {
  const image = new ImageData(sample.rgba.slice(), sample.width);
  if (edgeColour) {
    for (let i = 0; i < sample.width * sample.height; i++) {
      if (bitAt(sample.edges, i)) image.data.set(edgeColour, 4 * i);
    }
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}

function paintLayer(canvas, { width, height, rgba }, layer, overColour) {
  const { metres, dot, colours, scale: [low, high] } = layer;
  const pixels = rgba.map((value, i) => (i % 4 === 3 ? 255 : overColour ? 0.55 * value : 10));
  const before = dot >> 1;
  metres.forEach((value, i) => {
    if (Number.isNaN(value)) return;
    const position = Math.min(Math.max((value - low) / (high - low), 0), 1);
    const colour = colours[Math.round(255 * position)];
    const left = (i % width) - before;
    const top = Math.floor(i / width) - before;
    for (let y = Math.max(top, 0); y < Math.min(top + dot, height); y++) {
      for (let x = Math.max(left, 0); x < Math.min(left + dot, width); x++) {
        pixels.set(colour, 4 * (y * width + x));
      }
    }
  });
  canvas.getContext("2d").putImageData(new ImageData(pixels, width), 0, 0);
}

function colourBar({ scale: [low, high], colours }, count) {
  const canvas = element("canvas", { width: colours.length, height: 1 });
  const pixels = new Uint8ClampedArray(colours.flatMap((colour) => [...colour, 255]));
  canvas.getContext("2d").putImageData(new ImageData(pixels, colours.length), 0, 0);
  const bar = element("div", { className: "bar" }, canvas);
  for (const value of ticks(low, high, count)) {
    const position = (value - low) / (high - low);
    if (position > 1 - 0.8 / count) continue; // its label would be cut off
    bar.appendChild(faint(`${short(value)} m`)).style.left = `${100 * position}%`;
  }
  return bar;
}

/** The layer's value at a pixel, or failing that at the nearest point within reach. */
function reading({ width, height }, { metres }, x, y) {
  let nearest = { distance: Infinity };
  for (let v = Math.max(y - POINTER_REACH, 0); v <= Math.min(y + POINTER_REACH, height - 1); v++) {
    for (let u = Math.max(x - POINTER_REACH, 0); u <= Math.min(x + POINTER_REACH, width - 1); u++) {
      const value = metres[v * width + u];
      const distance = Math.hypot(u - x, v - y);
      if (!Number.isNaN(value) && distance < nearest.distance) nearest = { distance, value };
    }
  }
  if (nearest.distance === Infinity) return "missing";
  const text = `${nearest.value.toFixed(3)} m`;
  return nearest.distance ? `missing (nearby ${text})` : text;
}

function mapPanel(sample, layer) {
  const canvas = element("canvas", { width: sample.width, height: sample.height });
  const marker = element("div", { className: "marker", hidden: true });
  const output = element("output");
  const share = (100 * layer?.points) / (sample.size[0] * sample.size[1]);
  const count = Number.isNaN(share) ? "" : `${layer.points.toLocaleString("en")} px, ${share.toFixed(2)}%`;
  const label = layer?.label ?? "colour";
  const caption = element("figcaption", {}, element("b", {}, label), faint(count), output);
  const figure = element("figure", {}, caption, element("div", { className: "map" }, canvas, marker));
  canvas.onclick = () => figure.classList.toggle("enlarged");
  return { label, layer, canvas, marker, output, figure };
}

function pointAt(sample, panels, event) {
  const box = event.target.getBoundingClientRect();
  const pixel = (offset, extent, count) =>
    Math.min(Math.max(Math.floor((offset / extent) * count), 0), count - 1);
  const x = pixel(event.clientX - box.left, box.width, sample.width);
  const y = pixel(event.clientY - box.top, box.height, sample.height);
  const [across, down] = [(x + 0.5) / sample.width, (y + 0.5) / sample.height];
  for (const { layer, marker, output } of panels) {
    marker.hidden = false;
    Object.assign(marker.style, { left: `${100 * across}%`, top: `${100 * down}%` });
    output.value = layer ? reading(sample, layer, x, y) : "";
  }
  const place = `x ${Math.floor(across * sample.size[0])}, y ${Math.floor(down * sample.size[1])}`;
  const main = panels[1];
  byId("readout").value = `${place} · ${main.label} ${main.output.value}`;
}

function pointAway(panels) {
  for (const { marker, output } of panels) [marker.hidden, output.value] = [true, ""];
  byId("readout").value = POINTER_HINT;
}

/** Lay out a sample's pictures, still unpainted, and return their panels. */
function layOutMaps(sample) {
  const errors = sample.error ? [sample.error] : [];
  const panels = [null, ...sample.layers, ...errors].map((layer) => mapPanel(sample, layer));
  for (const { canvas } of panels) {
    canvas.onpointermove = (event) => pointAt(sample, panels, event);
    canvas.onpointerleave = () => pointAway(panels);
  }
  const aspect = sample.width / sample.height;
  byId("maps").className = aspect > 3 ? "strips" : aspect < 1.6 && panels.length > 2 ? "narrow" : "";
  byId("maps").replaceChildren(...panels.map((panel) => panel.figure));
  const bars = sample.error
    ? [faint("depth"), colourBar(sample.layers[0], 5), faint("error"), colourBar(sample.error, 5)]
    : [colourBar(sample.layers[0], 10)];
  byId("bars").replaceChildren(...bars);
  pointAway(panels);
  return panels;
}

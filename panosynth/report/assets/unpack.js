// The inverse of entries.py. Maps become Float32Arrays of metres, with NaN where missing.

async function inflate(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const bitAt = (bits, index) => (bits[index >> 3] >> (7 - (index & 7))) & 1;

async function unpackDepth(layer, pixels, main) {
  const valid = await inflate(layer.valid);
  if (!layer.steps) return main.map((metres, i) => (bitAt(valid, i) ? metres : NaN));
  const planes = await inflate(layer.steps);
  const count = planes.length / 4;
  const metres = new Float32Array(pixels).fill(NaN);
  for (let i = 0, n = 0, millimetres = 0; i < pixels; i++) {
    if (!bitAt(valid, i)) continue;
    let zigzag = 0;
    for (let plane = 0; plane < 4; plane++) zigzag |= planes[plane * count + n] << (8 * plane);
    millimetres += (zigzag >>> 1) ^ -(zigzag & 1);
    metres[i] = millimetres / 1000;
    n++;
  }
  return metres;
}

/** A function from a pixel to its ray, in the axes of three.js: x right, y up, z backward. */
async function unpackRays({ rays, width, height }) {
  const factors = new Float32Array((await inflate(rays)).buffer);
  return (x, y) => {
    const reach = factors[2 * width + height + y];
    return [reach * factors[x], -factors[2 * width + y], -reach * factors[width + x]];
  };
}

async function unpackColour({ colour, width, height }) {
  const image = element("img", { src: colour });
  await image.decode();
  const context = element("canvas", { width, height }).getContext("2d");
  context.drawImage(image, 0, 0);
  return context.getImageData(0, 0, width, height).data;
}

async function unpack(packed, colours) {
  const layers = [];
  for (const layer of packed.layers) {
    const metres = await unpackDepth(layer, packed.width * packed.height, layers[0]?.metres);
    layers.push({ ...layer, metres, scale: packed.scale, colours: colours.depth });
  }
  const named = (label) => layers.find((layer) => layer.label === label);
  let error = null;
  if (packed.comparison) {
    const { predicted, truth, scale } = packed.comparison;
    const trueMetres = named(truth).metres;
    const metres = named(predicted).metres.map((value, i) => value - trueMetres[i]);
    error = { label: `${predicted} − ${truth}`, dot: 1, metres, scale, colours: colours.error };
  }
  return {
    ...packed,
    layers,
    named,
    error,
    rgba: await unpackColour(packed),
    edges: await inflate(packed.edges),
    ray: await unpackRays(packed),
  };
}

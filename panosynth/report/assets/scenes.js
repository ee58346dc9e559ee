// The two 3D views. After using a new name from three.js, run scripts/bundle_three.sh.

const DEGREES = 180 / Math.PI;

/** A canvas that shows one or more scenes side by side through one camera, drawn on demand. */
class View {
  constructor(container) {
    this.container = container;
    this.renderer = new THREE.WebGLRenderer({ alpha: true });
    this.renderer.setPixelRatio(devicePixelRatio);
    this.renderer.setScissorTest(true);
    this.camera = new THREE.PerspectiveCamera();
    this.controls = new THREE.OrbitControls(this.camera, this.renderer.domElement);
    this.controls.addEventListener("change", () => this.redraw());
    this.objects = [];
    container.append(this.renderer.domElement);
    new ResizeObserver(() => {
      this.renderer.setSize(container.clientWidth, container.clientHeight, false);
      this.redraw();
    }).observe(container);
  }

  replace(objects) {
    for (const { geometry, material } of this.objects) {
      for (const resource of [geometry, material.map, material]) resource?.dispose();
    }
    this.objects = objects;
    this.redraw();
  }

  redraw() {
    this.pending ||= requestAnimationFrame(() => {
      this.pending = 0;
      const width = this.container.clientWidth / this.objects.length;
      const height = this.container.clientHeight;
      this.camera.aspect = width / height;
      this.camera.updateProjectionMatrix();
      this.objects.forEach((object, i) => {
        this.renderer.setViewport(i * width, 0, width, height);
        this.renderer.setScissor(i * width, 0, width, height);
        if (object.isPoints) object.material.uniforms.height.value = height * devicePixelRatio;
        this.renderer.render(object, this.camera);
      });
    });
  }
}

const angleBetween = (a, b) => new THREE.Vector3(...a).angleTo(new THREE.Vector3(...b));

/** A mesh through the rays of a grid of pixels: a sphere for a panorama, else a window. */
function screenGeometry({ width, height, panoramic, ray }) {
  const [columns, rows] = [Math.min(width, 128), Math.min(height - 1, 64)];
  const [positions, uvs, triangles] = [[], [], []];
  for (let row = 0; row <= rows; row++) {
    for (let column = 0; column <= columns; column++) {
      // A panorama's last column is its first again, which closes the seam.
      const x = Math.round((column / columns) * (panoramic ? width : width - 1));
      const y = Math.round((row / rows) * (height - 1));
      positions.push(...ray(x % width, y));
      uvs.push((x + 0.5) / width, 1 - (y + 0.5) / height);
      const [here, above] = [row * (columns + 1) + column, (row - 1) * (columns + 1) + column];
      if (row && column) triangles.push(above - 1, here - 1, here, above - 1, here, above);
    }
  }
  return new THREE.BufferGeometry()
    .setAttribute("position", new THREE.Float32BufferAttribute(positions, 3))
    .setAttribute("uv", new THREE.Float32BufferAttribute(uvs, 2))
    .setIndex(triangles);
}

class LookAround extends View {
  constructor(container) {
    super(container);
    Object.assign(this.controls, { enableZoom: false, enablePan: false, rotateSpeed: -0.25 });
    container.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.camera.fov = Math.min(Math.max(this.camera.fov * 1.001 ** event.deltaY, 10), 110);
      this.redraw();
    }, { passive: false });
  }

  aim({ width, height, panoramic, ray }) {
    const whole = DEGREES * angleBetween(ray(width >> 1, 0), ray(width >> 1, height - 1));
    // Over about 100° across, the sides of a view are stretched past recognition.
    const { clientWidth, clientHeight } = this.container;
    const undistorted = 2 * DEGREES * Math.atan((1.2 * clientHeight) / clientWidth);
    this.camera.fov = panoramic ? Math.min(undistorted, 90) : whole;
    this.camera.position.set(0, 0, 0.001);
    this.controls.update();
  }

  show(sample, canvas) {
    const map = new THREE.CanvasTexture(canvas);
    map.colorSpace = THREE.SRGBColorSpace;
    if (sample.panoramic) map.wrapS = THREE.RepeatWrapping;
    this.replace([new THREE.Mesh(screenGeometry(sample), new THREE.MeshBasicMaterial({ map }))]);
  }
}

// Each point is as large as the patch that its pixel covers, and hides when seen from behind.
const POINT_VERTEX_SHADER = `
  uniform float height, pixelAngle;
  uniform bool cutaway;
  attribute vec3 colour;
  varying vec3 shade;
  void main() {
    shade = colour;
    vec4 seen = modelViewMatrix * vec4(position, 1.0);
    float size = 1.7 * pixelAngle * length(position);
    gl_PointSize = clamp(size * projectionMatrix[1][1] * 0.5 * height / -seen.z, 2.0, 12.0);
    bool behind = dot(normal, normalize(cameraPosition - position)) < -0.05;
    gl_Position = cutaway && behind ? vec4(2.0, 2.0, 2.0, 1.0) : projectionMatrix * seen;
  }`;
const POINT_FRAGMENT_SHADER = `
  varying vec3 shade;
  void main() { gl_FragColor = vec4(shade, 1.0); }`;

/** Every pixel's point, NaN where depth is missing. */
function pointsOf({ width, height, ray }, metres) {
  const points = new Float32Array(3 * metres.length);
  for (let y = 0, i = 0; y < height; y++) {
    for (let x = 0; x < width; x++, i++) {
      const direction = ray(x, y);
      for (let k = 0; k < 3; k++) points[3 * i + k] = direction[k] * metres[i];
    }
  }
  return points;
}

/** The direction that the surface faces at a pixel, or zero where its neighbours are missing. */
function normalAt({ width, height }, points, x, y) {
  const point = (u, v) => {
    const inside = Math.min(Math.max(v, 0), height - 1) * width + Math.min(Math.max(u, 0), width - 1);
    return new THREE.Vector3().fromArray(points, 3 * inside);
  };
  const centre = point(x, y);
  // Of a pixel's two sides, the shorter step is the one that does not cross a depth edge.
  const tangent = (dx, dy) => {
    const steps = [point(x + dx, y + dy).sub(centre), centre.clone().sub(point(x - dx, y - dy))];
    const [ahead, behind] = steps.map((step) => step.lengthSq() || Infinity);
    return steps[ahead < behind ? 0 : 1];
  };
  const reach = Math.ceil(width / 200);
  const normal = tangent(0, reach).cross(tangent(reach, 0)).normalize();
  return Number.isNaN(normal.x) ? normal.set(0, 0, 0) : normal;
}

function cloudOf(sample, layer, cutaway) {
  const { width, height, size, rgba, ray } = sample;
  const points = pointsOf(sample, layer.metres);
  // Sparse points have no neighbours to give them a normal, so they borrow the main map's.
  const sparse = layer.points < (size[0] * size[1]) / 2;
  const surface = sparse ? pointsOf(sample, sample.layers[0].metres) : points;
  const [positions, normals, colours] = [[], [], []];
  layer.metres.forEach((metres, i) => {
    if (Number.isNaN(metres)) return;
    const normal = normalAt(sample, surface, i % width, Math.floor(i / width));
    positions.push(points[3 * i], points[3 * i + 1], points[3 * i + 2]);
    normals.push(normal.x, normal.y, normal.z);
    colours.push(rgba[4 * i], rgba[4 * i + 1], rgba[4 * i + 2]);
  });
  const geometry = new THREE.BufferGeometry()
    .setAttribute("position", new THREE.Float32BufferAttribute(positions, 3))
    .setAttribute("normal", new THREE.Float32BufferAttribute(normals, 3))
    .setAttribute("colour", new THREE.Uint8BufferAttribute(colours, 3, true));
  const [x, y] = [width >> 1, height >> 1];
  const pixelAngle = layer.dot * angleBetween(ray(x, y), ray(Math.max(x - 1, 0), y));
  const material = new THREE.ShaderMaterial({
    uniforms: { height: { value: 1 }, pixelAngle: { value: pixelAngle }, cutaway },
    vertexShader: POINT_VERTEX_SHADER,
    fragmentShader: POINT_FRAGMENT_SHADER,
  });
  return new THREE.Points(geometry, material);
}

class PointCloud extends View {
  cutaway = { value: true };

  show(sample, layers) {
    this.replace(layers.map((layer) => cloudOf(sample, layer, this.cutaway)));
  }

  /** Frame the bulk of the last cloud, from above and behind the camera that took it. */
  aim({ panoramic }) {
    const { array } = this.objects.at(-1).geometry.attributes.position;
    const [low, high] = [new THREE.Vector3(), new THREE.Vector3()];
    for (let k = 0; k < 3; k++) {
      const sorted = array.filter((_, i) => i % 21 === k).sort();
      low.setComponent(k, sorted[Math.floor(0.01 * sorted.length)] ?? 0);
      high.setComponent(k, sorted[Math.floor(0.99 * sorted.length)] ?? 0);
    }
    const extent = low.distanceTo(high) || 1;
    const centre = this.controls.target.lerpVectors(low, high, 0.5);
    const away = panoramic ? [0.45, 0.7, 0.65] : [0.2, 0.2, 0.85];
    this.camera.position.set(...away).multiplyScalar(extent).add(centre);
    Object.assign(this.camera, { fov: 45, near: extent / 200, far: extent * 200 });
    this.controls.update();
  }
}

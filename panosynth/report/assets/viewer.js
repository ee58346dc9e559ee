// Shows one sample: its pictures, the look-around view and the point cloud.

class Viewer {
  constructor(colours) {
    this.colours = colours;
    // Remote desktops often have no WebGL; the rest of the page works without it.
    if (element("canvas").getContext("webgl2")) {
      this.look = new LookAround(byId("look"));
      this.cloud = new PointCloud(byId("cloud"));
    } else {
      for (const id of ["look", "cloud"]) {
        byId(id).append(element("p", { className: "faint" }, "This view needs WebGL 2."));
      }
    }
    byId("show-edges").onchange = byId("show-through").onchange = () => this.paint();
    byId("maps").onclick = () => this.paint();
    byId("look-layer").onchange = () => this.showLook();
    byId("cloud-layer").onchange = () => this.showCloud();
    byId("cutaway").onchange = () => this.cutAway();
  }

  async open(packed) {
    this.wanted = packed;
    byId("viewer").ariaBusy = true;
    const sample = await unpack(packed, this.colours);
    if (this.wanted !== packed) return;
    this.sample = sample;
    this.describe();
    this.panels = layOutMaps(sample);
    const clouds = sample.layers.map((layer) => layer.label);
    offer(byId("look-layer"), this.panels.map((panel) => panel.label));
    offer(byId("cloud-layer"), sample.comparison ? clouds.reverse() : clouds);
    this.paint();
    this.showCloud();
    this.look?.aim(sample);
    this.cloud?.aim(sample);
    byId("viewer").ariaBusy = false;
  }

  describe() {
    const { id, scene, split, size, width, height, facts, warnings, comparison } = this.sample;
    const shrunk = width < size[0] ? `, shown at ${width}×${height}` : "";
    const parts = [split, scene && `scene ${scene}`, `${size.join("×")}${shrunk}`];
    parts.push(...Object.entries(facts).map(([label, value]) => `${label} ${value}`));
    byId("sample-id").textContent = id;
    byId("sample-facts").textContent = parts.filter(Boolean).join(" · ");
    const items = warnings.map((text) => element("li", { className: "warning" }, text));
    byId("warnings").replaceChildren(...items);
    byId("scenes").className = comparison ? "compared" : "";
    const title = comparison ? `point clouds: ${comparison.truth} on the right, beside` : "point cloud";
    byId("cloud-title").textContent = title;
  }

  paint() {
    for (const { canvas, layer, figure } of this.panels) {
      // Enlarged points can merge into lines that the pattern does not have.
      const dot = figure.classList.contains("enlarged") ? 1 : layer?.dot;
      if (layer) paintLayer(canvas, this.sample, { ...layer, dot }, byId("show-through").checked);
      else paintColour(canvas, this.sample, byId("show-edges").checked && this.colours.edge);
    }
    this.showLook();
  }

  showLook() {
    this.look?.show(this.sample, this.panels[byId("look-layer").selectedIndex].canvas);
  }

  showCloud() {
    const { named, comparison } = this.sample;
    const labels = [byId("cloud-layer").value, ...(comparison ? [comparison.truth] : [])];
    this.cloud?.show(this.sample, labels.map(named));
    this.cutAway();
  }

  cutAway() {
    if (!this.cloud) return;
    this.cloud.cutaway.value = byId("cutaway").checked;
    this.cloud.redraw();
  }
}

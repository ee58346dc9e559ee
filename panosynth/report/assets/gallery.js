// The list of samples, with its filters. The arrow keys move through it.

class Gallery {
  constructor(samples, open) {
    this.open = open;
    this.cards = samples.map((sample) => ({ sample, button: this.button(sample) }));
    byId("gallery").append(...this.cards.map((card) => card.button));
    offer(byId("split"), [...new Set(samples.map((sample) => sample.split))], "All splits");
    for (const name of ["split", "scene"]) byId(name).hidden = !samples.some((each) => each[name]);
    for (const id of ["split", "scene", "search"]) byId(id).oninput = () => this.filter();
    byId("gallery").onkeydown = (event) => this.step(event);
    this.filter();
  }

  button(sample) {
    const facts = Object.entries(sample.facts).slice(0, 1).map((fact) => fact.join(" "));
    return element(
      "button",
      { title: sample.id, onclick: () => this.choose(sample) },
      element("img", { src: sample.thumbnail, alt: "" }),
      element("span", { className: "id" }, sample.id),
      faint([...facts, sample.split, sample.scene].filter(Boolean).join(" · ")),
      ...sample.warnings.map((text) => element("span", { className: "warning" }, text)),
    );
  }

  choose(sample) {
    this.chosen = sample;
    for (const card of this.cards) card.button.setAttribute("aria-current", card.sample === sample);
    this.open(sample);
  }

  get visible() {
    return this.cards.filter((card) => !card.button.hidden);
  }

  filter() {
    const allows = (name, sample) => ["", sample[name]].includes(byId(name).value);
    const inSplit = this.cards.map((card) => card.sample).filter((each) => allows("split", each));
    offer(byId("scene"), [...new Set(inSplit.map((each) => each.scene))].sort(), "All scenes");
    const sought = byId("search").value.trim().toLowerCase();
    for (const { sample, button } of this.cards) {
      const found = [sample.id, ...sample.warnings].some((text) => text.toLowerCase().includes(sought));
      button.hidden = !(found && allows("split", sample) && allows("scene", sample));
    }
    const samples = this.visible.map((card) => card.sample);
    byId("nothing").hidden = samples.length > 0;
    if (samples.length && !samples.includes(this.chosen)) this.choose(samples[0]);
  }

  step(event) {
    const by = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1 }[event.key];
    if (!by) return;
    event.preventDefault();
    const cards = this.visible;
    const next = cards[cards.findIndex((card) => card.sample === this.chosen) + by];
    next?.button.focus();
    next?.button.click();
  }
}

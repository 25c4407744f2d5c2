// The lab's last step, where every setting has a control.

const PAGE = String(Math.random());
const PATIENCE = 1000; // milliseconds that a newer setting waits for a quick pass
const SEED = {
  name: "seed",
  label: "Seed",
  help: "The same seed gives the same numbers.",
  default: "1",
  choices: [],
  stops: [],
};

/** Return a number, or a list's largest size, so that the nearest stop of a slider can be found. */
const sizeOf = (text, list) => (list ? Math.max(...text.split(",").map(Math.abs)) : Number(text));

/** A setting's text box, which holds its value, and the slider or choices that fill it in. */
class Setting {
  constructor(declared, changed) {
    Object.assign(this, declared);
    const id = `set-${this.name}`;
    // A list may be long, and a text area wraps.
    this.box = el(this.list ? "textarea" : "input", {
      id,
      spellcheck: false,
      autocomplete: "off",
      ...(this.list ? { rows: 1 } : { type: "text" }),
    });
    this.problem = el("p.error", { role: "alert" });
    const take = (text) => {
      this.set(text);
      changed(this);
    };
    this.box.onchange = () => this.box.value !== this.value && take(this.box.value.trim() || this.default);
    this.box.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      this.box.onchange();
    };
    if (this.stops.length > 1) {
      this.slider = el("input", { type: "range", max: this.stops.length - 1, "aria-label": this.label });
      this.slider.oninput = () => take(this.stops[this.slider.value]);
    }
    const ticked = () =>
      this.ticks
        .filter((tick) => tick.checked)
        .map((tick) => tick.value)
        .join(",");
    this.ticks = this.choices.map((value) =>
      el("input", {
        type: this.list ? "checkbox" : "radio",
        name: id,
        value,
        onchange: () => take(ticked()),
      }),
    );
    this.box.hidden = this.ticks.length > 0;
    const choices = el(
      "div.ticks",
      { role: "group", "aria-label": this.label },
      this.ticks.map((tick) => el("label", {}, tick, tick.value)),
    );
    const parts = [
      el("label", { htmlFor: id }, this.label),
      this.box,
      this.slider,
      this.ticks.length > 0 && choices,
    ];
    this.node = el("div.setting", {}, parts, el("p.note", {}, this.help), this.problem);
  }

  set(text) {
    this.value = this.box.value = this.list ? text.trim().replace(/,\s*/g, ", ") : text.trim();
    const items = this.value.toLowerCase().split(", ");
    for (const tick of this.ticks) tick.checked = items.includes(tick.value.toLowerCase());
    if (this.slider) {
      const gap = (stop) => Math.abs(sizeOf(stop, this.list) - sizeOf(this.text, this.list));
      const gaps = this.stops.map((stop) => (stop === this.text ? -1 : gap(stop)));
      if (gaps.every(Number.isFinite)) this.slider.value = gaps.indexOf(Math.min(...gaps));
      this.slider.setAttribute("aria-valuetext", this.value);
    }
    this.fit();
  }

  fit() {
    if (!this.list) return;
    this.box.style.height = "auto";
    this.box.style.height = `${this.box.scrollHeight + 2}px`;
  }

  get text() {
    return this.list ? this.value.replaceAll(", ", ",") : this.value;
  }

  complain(message) {
    this.problem.textContent = message.replace(/^--[\w-]+: /, ""); // its name is just above
    this.box.setAttribute("aria-invalid", Boolean(message));
  }
}

class Explore extends Ending {
  constructor(lesson, query) {
    super(lesson);
    this.settings = [...lesson.controls, SEED].map(
      (declared) => new Setting(declared, (moved) => this.changed(moved)),
    );
    const names = this.settings.map((setting) => setting.name);
    const given = new Map([...query].map(([name, text]) => [name.replaceAll("-", "_"), text]));
    const stray = [...given.keys()].find((name) => !names.includes(name));
    if (stray)
      throw new Error(`“${lesson.name}” has no setting “${stray}”. It has ${names.join(", ")}.`);
    for (const setting of this.settings) setting.set(given.get(setting.name) ?? setting.default);

    this.status = el("p.note", { id: "status", role: "status" }, "Running…");
    this.problem = el("p.error", { id: "problem", role: "alert" });
    const resample = button("New sample", () => this.resample(), "N");
    const reset = button("Reset", () => this.reset(), "R");
    const panel = el(
      "aside",
      { "aria-label": "Settings" },
      this.settings.map((setting) => setting.node),
      el("div.buttons", {}, resample, reset),
      this.problem,
      this.status,
    );
    this.node.classList.add("explore");
    this.reading.before(el("figure", {}, this.image), panel);
    this.version = this.versionShown = 0; // of the settings
  }

  open() {
    memory.set(`${this.lesson.name} done`, true);
    for (const setting of this.settings) setting.fit();
    return this.update();
  }

  close() {
    this.version++;
  }

  resample() {
    this.settings.at(-1).set(`${2 + Math.floor(Math.random() * 99_998)}`);
    this.changed();
  }

  reset() {
    for (const setting of this.settings) setting.set(setting.default);
    this.changed();
  }

  changed(moved) {
    const changes = this.settings.filter((setting) => setting.text !== setting.default);
    const query = changes.map((setting) => [setting.name, setting.text]);
    keepAddress(address(this.lesson, "explore", query));
    this.moved = moved;
    this.update();
  }

  // A drag shows each quick pass as it comes, and then asks for wherever the slider has got to.
  // Any new request cancels this page's earlier one on the server.
  async update() {
    const asked = ++this.version;
    this.node.dataset.pass = "pending";
    if (this.quickPass) await Promise.race([this.quickPass.answer, this.quickPass.overdue]);
    if (asked !== this.version) return;
    this.quickPass = { answer: this.request({ quick: true }), overdue: pause(PATIENCE) };
    const quick = await this.quickPass.answer;
    if (quick && asked === this.version) await this.request({ most: quick.most });
  }

  async request(pass) {
    const asked = this.version;
    // Every setting is sent, so that what runs is what the page shows. A blank one is its default.
    const filled = this.settings.filter((setting) => setting.text || setting.default);
    const { seed, ...settings } = Object.fromEntries(filled.map((setting) => [setting.name, setting.text]));
    const request = { name: this.lesson.name, settings, seed, moved: this.moved?.name, page: PAGE, ...pass };
    const answer = await post("lesson", request).catch((error) => ({ error: error.message }));
    const latest = asked === this.version;
    if (asked < this.versionShown || (!latest && (!pass.quick || answer.error))) return null;
    this.versionShown = asked;
    this.complain(answer.error ?? "");
    if (latest) this.node.dataset.pass = answer.error ? "refused" : pass.quick ? "quick" : "full";
    if (answer.error) return null;
    this.show(answer);
    const reps = counted(answer.reps, "replication", "replications");
    this.status.textContent = pass.quick
      ? `Quick pass: ${reps}. The full one is coming.`
      : `Full pass: ${reps}.`;
    return answer;
  }

  /** Put a refusal beside the control just moved or, failing that, the one that it names. */
  complain(message) {
    const flag = message.match(/--([a-z][\w-]*)/)?.[1].replaceAll("-", "_");
    const named = this.settings.find(({ name }) => name === flag);
    const isAboutOneValue = message.startsWith("--") && message.includes(": ");
    const culprit = isAboutOneValue ? named : (this.moved ?? named);
    for (const setting of this.settings) setting.complain(setting === culprit ? message : "");
    this.problem.textContent = culprit ? "" : message;
    if (message)
      this.status.textContent = this.image.src ? "The picture is of the last settings that worked." : "";
  }
}

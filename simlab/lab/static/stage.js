// One step of a lesson: its picture, its control and its words, first asked and then shown.

const FILM = 2400; // milliseconds that Play takes, at up to twelve frames a second

class Stage {
  constructor(lesson, index, asking, query) {
    Object.assign(this, { lesson, index, asking, step: lesson.steps[index] });
    const { step } = this;
    const whole = (name, low, high, usual) => {
      if (!query.has(name)) return usual;
      const value = Number(query.get(name));
      if (Number.isInteger(value) && low <= value && value <= high) return value;
      throw new Error(`The address has ${name}=${query.get(name)}, and this step has no such ${name}.`);
    };
    this.stop = whole("stop", 1, step.stops.length, 1 + (step.play && !asking ? 0 : step.start)) - 1;
    this.sample = whole("sample", 1, source.samples(step), 1) - 1;
    const stray = [...query.keys()].find((name) => !["stop", "sample"].includes(name));
    if (stray) throw new Error(`The address sets ${stray}, which only a lesson's last step can.`);
    this.unplayed = step.play && !asking && !query.has("stop");

    this.image = el("img", { width: 1200, height: 840, alt: "" });
    this.overlay = el("div.overlay");
    this.sentence = el("p.sentence", { "aria-live": "polite" });
    this.question = el("div", { "aria-live": "polite" });
    this.node = el(
      "section.stage",
      {},
      el("h1", {}, el("span.topic", {}, `Step ${index + 1} of ${lesson.steps.length}`), step.title),
      el("figure", {}, this.image, this.overlay),
      (this.controls = this.makeControls()),
      el("div.words", {}, this.sentence, this.question),
    );
    this.node.classList.toggle("asking", asking);
  }

  get nextWords() {
    return this.asking ? "Show me" : this.unplayed ? "Play" : "Next";
  }

  makeControls() {
    const { step } = this;
    const row = el("div.controls");
    if (this.asking && !step.rounds) return row;
    if (step.play)
      row.append(
        (this.playButton = el(
          "button.play",
          { title: "Play (K)", "aria-keyshortcuts": "K", onclick: () => this.togglePlay() },
          "Play",
        )),
      );
    if (step.stops.length > 1) {
      this.slider = el("input", {
        type: "range",
        id: "control",
        max: step.stops.length - 1,
        value: this.stop,
      });
      // A new round is a new page, which must wait until the slider is let go.
      this.slider[step.rounds ? "onchange" : "oninput"] = () => this.nudge(this.slider.value - this.stop);
      this.value = el("output", { "aria-hidden": true });
      row.append(
        el("div.slider", {}, el("label", { htmlFor: "control" }, step.label), this.value, this.slider),
      );
    }
    if (step.rounds) {
      if (!this.asking)
        row.append(
          el("button", { onclick: () => this.moveTo((this.stop + 1) % step.stops.length) }, "Play again"),
        );
    } else if (source.samples(step) > 1) {
      row.append(
        el(
          "button",
          { title: "Draw new random numbers (N)", "aria-keyshortcuts": "N", onclick: () => this.resample() },
          "New sample",
        ),
      );
    }
    return row;
  }

  async open() {
    // A question is asked at the control's start, except in a game, which asks at every stop.
    const { step } = this;
    this.asked = { stop: step.rounds ? this.stop : step.start, sample: step.rounds ? this.sample : 0 };
    this.key = `${this.lesson.name} ${this.index} ${this.asked.stop}`;
    if (step.asks) this.posed = (await this.frame(this.asked.stop, this.asked.sample)).question;
    if (this.asking) this.ask();
    else await this.refresh();
    this.lookAhead();
    if (step.asks && this.unplayed) this.togglePlay();
  }

  close() {
    this.closed = true;
  }

  frame(stop = this.stop, sample = this.sample, index = this.index) {
    return source.frame(this.lesson, index, stop, sample);
  }

  get guess() {
    const kept = memory.get(this.key);
    return kept?.text === this.posed.text ? kept.guess : null; // unless the lesson has changed
  }

  ask() {
    const { posed } = this;
    const { form, overlay } = askFor(posed, this.guess, (guess) => {
      const right = isRight(posed, guess);
      memory.set(this.key, {
        guess,
        right,
        text: posed.text,
        words: guessInWords(posed, guess),
        answer: posed.answer,
      });
    });
    this.paint(posed.picture, overlay);
    this.question.replaceChildren(form);
  }

  paint(picture, overlay) {
    Object.assign(this.image, { src: picture.image, alt: picture.alt });
    this.overlay.replaceChildren(...[overlay].filter(Boolean));
    this.sentence.textContent = picture.sentence;
    this.showStop();
  }

  showStop() {
    if (!this.slider) return;
    this.slider.value = this.stop;
    this.value.textContent = this.step.stops[this.stop];
    this.slider.setAttribute("aria-valuetext", this.value.textContent);
  }

  /** Show the control's stop. A drag that outruns the pictures skips to wherever it has got to. */
  async refresh() {
    if (this.busy || (this.step.asks && !this.posed)) return; // whoever is waiting will catch up
    this.busy = true;
    this.node.setAttribute("aria-busy", true);
    try {
      let stop, sample;
      do {
        ({ stop, sample } = this);
        this.show(await this.frame(stop, sample), stop === this.asked.stop && sample === this.asked.sample);
      } while (stop !== this.stop || sample !== this.sample);
    } catch (error) {
      this.halt();
      if (!this.closed) tell(error.message);
    }
    this.node.setAttribute("aria-busy", (this.busy = false));
  }

  show(frame, asAsked) {
    const { posed, step } = this;
    this.paint(frame, posed && asAsked && guessMark(posed, this.guess, frame.area));
    if (step.drag) {
      this.hand?.button?.remove();
      this.hand = DRAGS[step.drag](
        frame,
        (words) => this.sentence.textContent === words || (this.sentence.textContent = words),
      );
      this.overlay.replaceChildren(this.hand.node);
      if (this.hand.button) this.controls.prepend(this.hand.button);
    }
    if (!posed) return;
    const due = !step.play || this.stop >= step.start; // a film keeps its answer for the end
    if (due && !this.question.firstChild) this.question.append(verdict(posed, this.guess), this.score());
    this.question.classList.toggle("past", !asAsked);
  }

  score() {
    const rounds = this.step.stops
      .map((_, stop) => memory.get(`${this.lesson.name} ${this.index} ${stop}`))
      .filter(Boolean);
    const right = rounds.filter((round) => round.right).length;
    return el(
      "p.note",
      {},
      this.step.rounds && rounds.length > 0 && `So far you have ${right} right out of ${rounds.length}.`,
    );
  }

  moveTo(stop) {
    this.stop = clamp(stop, 0, this.step.stops.length - 1);
    this.showStop();
    const query = { stop: this.stop + 1, ...(this.sample && { sample: this.sample + 1 }) };
    if (this.step.rounds) return location.replace(address(this.lesson, this.index + 1, query));
    keepAddress(address(this.lesson, `${this.index + 1}${this.step.asks ? "/answer" : ""}`, query));
    return this.refresh();
  }

  nudge(by) {
    if (!this.slider) return;
    this.halt();
    this.moveTo(this.stop + by);
  }

  resample() {
    this.sample = (this.sample + 1) % source.samples(this.step);
    this.moveTo(this.stop);
    this.lookAhead();
  }

  async togglePlay() {
    if (this.playing) return this.halt();
    const [film, last] = [Symbol(), this.step.stops.length - 1];
    this.halt(film);
    for (
      let stop = this.stop === last ? 0 : this.stop;
      stop <= last && this.playing === film && !this.closed;
      stop++
    ) {
      await Promise.all([this.moveTo(stop), stop < last && pause(Math.max(FILM / (last + 8), 80))]);
    }
    if (this.playing === film) this.halt();
  }

  halt(playing = null) {
    Object.assign(this, { playing, unplayed: false });
    if (!this.playButton || this.closed) return;
    this.playButton.textContent = playing ? "Pause" : "Play";
    this.sentence.setAttribute("aria-live", playing ? "off" : "polite");
    $("next").textContent = this.nextWords;
  }

  /** Take a press of Next, if there is more to see here. Return whether there was. */
  advance() {
    if (this.asking) {
      go(address(this.lesson, `${this.index + 1}/answer`, this.step.rounds ? { stop: this.stop + 1 } : {}));
    } else if (this.playing) {
      this.nudge(Infinity);
    } else if (this.unplayed) {
      this.togglePlay();
    } else {
      return Boolean(this.hand?.reveal?.());
    }
    return true;
  }

  /** Fetch the other stops, nearest first, and then the next step, so that controls never wait. */
  async lookAhead() {
    const { sample, step } = this;
    const from = step.play ? 0 : this.stop;
    const stops = [...step.stops.keys()].sort((a, b) => Math.abs(a - from) - Math.abs(b - from));
    const following = this.lesson.steps[this.index + 1];
    try {
      for (const stop of step.rounds ? stops.slice(0, 3) : stops) {
        if (this.closed || sample !== this.sample) return;
        await this.frame(stop, sample);
      }
      if (following && !this.closed) await this.frame(following.start, 0, this.index + 1);
    } catch {} // a fault is reported when its stop is reached
  }
}

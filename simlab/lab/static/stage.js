// One step of a lesson: its picture, its control and its words, first asked and then shown.

const FILM = 2400; // milliseconds that Play takes, at up to twelve frames a second

/** Return the index, from 0, that the address gives as a number from 1 to `count`. */
function indexIn(query, name, count) {
  if (!query.has(name)) return null;
  const number = Number(query.get(name));
  if (Number.isInteger(number) && 1 <= number && number <= count) return number - 1;
  throw new Error(`The address has ${name}=${query.get(name)}, and this step has no such ${name}.`);
}

class Stage {
  constructor(lesson, index, asking, query) {
    Object.assign(this, { lesson, index, asking, step: lesson.steps[index] });
    const { step } = this;
    const stray = [...query.keys()].find((name) => !["stop", "sample"].includes(name));
    if (stray) throw new Error(`The address sets ${stray}, which only a lesson's last step can.`);
    this.unplayed = step.play && !asking && !query.has("stop");
    this.stop = indexIn(query, "stop", step.stops.length) ?? (this.unplayed ? 0 : step.start);
    this.sample = indexIn(query, "sample", source.samples(step)) ?? 0;

    this.image = el("img", { width: 1200, height: 840, alt: "" });
    this.overlay = el("div.overlay");
    this.sentence = el("p.sentence", { "aria-live": "polite" });
    this.question = el("div", { "aria-live": "polite" });
    this.controls = el("div.controls", {}, this.makeControls());
    this.node = el(
      "section.stage",
      {},
      el("h1", {}, el("span.topic", {}, `Step ${index + 1} of ${lesson.steps.length}`), step.title),
      el("figure", {}, this.image, this.overlay),
      this.controls,
      el("div.words", {}, this.sentence, this.question),
    );
    this.node.classList.toggle("asking", asking);
  }

  get nextWords() {
    return this.asking ? "Show me" : this.unplayed ? "Play" : "Next";
  }

  makeControls() {
    const { step } = this;
    const slider = () => step.stops.length > 1 && this.makeSlider();
    if (step.rounds) {
      const again = () => this.moveTo((this.stop + 1) % step.stops.length);
      return [slider(), !this.asking && button("Play again", again, "N")];
    }
    if (this.asking) return [];
    if (step.play) {
      this.playButton = button("Play", () => this.togglePlay(), "K");
      this.playButton.className = "play";
    }
    const resample = source.samples(step) > 1 && button("New sample", () => this.resample(), "N");
    return [this.playButton, slider(), resample];
  }

  makeSlider() {
    const { stops, rounds, label } = this.step;
    this.slider = el("input", { type: "range", id: "control", max: stops.length - 1, value: this.stop });
    // A new round is a new page, which must wait until the slider is let go.
    this.slider[rounds ? "onchange" : "oninput"] = () => this.nudge(this.slider.value - this.stop);
    this.value = el("output", { "aria-hidden": true });
    return el("div.slider", {}, el("label", { htmlFor: "control" }, label), this.value, this.slider);
  }

  async open() {
    // A question is asked at the control's start, except in a game, which asks at every stop.
    const { step } = this;
    this.asked = { stop: step.rounds ? this.stop : step.start, sample: step.rounds ? this.sample : 0 };
    this.key = guessKey(this.lesson, this.index, this.asked.stop);
    if (step.asks) this.posed = (await this.frame(this.asked.stop, this.asked.sample)).question;
    if (this.asking) this.ask();
    else await this.refresh();
    this.lookAhead(source.stopsAhead);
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
    this.say(picture.sentence);
    this.showStop();
  }

  say(words) {
    if (this.sentence.textContent !== words) this.sentence.textContent = words; // or it is read out again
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
        const asAsked = stop === this.asked.stop && sample === this.asked.sample;
        this.show(await this.frame(stop, sample), asAsked);
      } while (stop !== this.stop || sample !== this.sample);
    } catch (error) {
      this.halt();
      if (!this.closed) tell(error.message);
    }
    this.busy = false;
    this.node.setAttribute("aria-busy", false);
  }

  show(frame, asAsked) {
    const { posed, step } = this;
    this.paint(frame, posed && asAsked && guessMark(posed, this.guess, frame.area));
    if (step.drag) {
      this.hand?.button?.remove();
      this.hand = DRAGS[step.drag](frame, (words) => this.say(words));
      this.overlay.replaceChildren(this.hand.node);
      if (this.hand.button) this.controls.prepend(this.hand.button);
    }
    if (!posed) return;
    const due = !step.play || this.stop >= step.start; // a film keeps its answer for the end
    if (due && !this.question.firstChild) this.question.append(verdict(posed, this.guess), this.score());
    this.question.classList.toggle("past", !asAsked);
  }

  score() {
    const { lesson, index, step } = this;
    const played = step.stops.map((_, stop) => memory.get(guessKey(lesson, index, stop))).filter(Boolean);
    if (!step.rounds || !played.length) return "";
    const right = played.filter((round) => round.right).length;
    return el("p.note", {}, `So far you have ${right} right out of ${played.length}.`);
  }

  moveTo(stop) {
    this.stop = clamp(stop, 0, this.step.stops.length - 1);
    this.showStop();
    const query = { stop: this.stop + 1, ...(this.sample && { sample: this.sample + 1 }) };
    if (this.step.rounds) return location.replace(address(this.lesson, this.index + 1, query));
    keepAddress(address(this.lesson, `${this.index + 1}${this.step.asks ? "/answer" : ""}`, query));
    const shown = this.refresh();
    if (this.fetchedSample !== this.sample) this.lookAhead();
    this.fetchedSample = this.sample;
    return shown;
  }

  nudge(by) {
    if (!this.slider) return;
    this.halt();
    this.moveTo(this.stop + by);
  }

  resample() {
    this.sample = (this.sample + 1) % source.samples(this.step);
    this.moveTo(this.stop);
  }

  async togglePlay() {
    if (this.playing) return this.halt();
    const film = Symbol();
    const last = this.step.stops.length - 1;
    const interval = Math.max(FILM / (last + 8), 80);
    this.halt(film);
    for (let stop = this.stop === last ? 0 : this.stop; stop <= last; stop++) {
      if (this.playing !== film || this.closed) return;
      await Promise.all([this.moveTo(stop), stop < last && pause(interval)]);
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
    const { step } = this;
    const answerIsAhead = step.asks && step.play && this.stop < step.start && !this.question.firstChild;
    if (this.asking) this.turnTo("/answer");
    else if (this.unplayed) this.togglePlay();
    else if (this.playing || answerIsAhead) this.nudge(Infinity);
    else return Boolean(this.hand?.reveal?.());
    return true;
  }

  /** Take a press of Back from an answer to its question. Return whether this is an answer. */
  retreat() {
    const answering = this.step.asks && !this.asking;
    if (answering) this.turnTo("");
    return answering;
  }

  /** Go between the question and its answer, staying in the same round of a game. */
  turnTo(side) {
    go(address(this.lesson, `${this.index + 1}${side}`, this.step.rounds ? { stop: this.stop + 1 } : {}));
  }

  /** Fetch the other stops, nearest first, and then the next step, so that controls never wait. */
  async lookAhead(most = Infinity) {
    const { sample, step } = this;
    const from = step.play ? 0 : this.stop;
    const stops = [...step.stops.keys()].sort((a, b) => Math.abs(a - from) - Math.abs(b - from));
    const following = this.lesson.steps[this.index + 1];
    const waiting = stops.slice(0, step.rounds ? 3 : most);
    const wanted = () => !this.closed && sample === this.sample;
    const fetchRest = async () => {
      while (waiting.length && wanted()) await this.frame(waiting.shift(), sample);
    };
    try {
      // A film keeps two requests open, so that one frame is drawn while another is on its way.
      await Promise.all([fetchRest(), step.play && fetchRest()]);
      if (following && wanted()) await this.frame(following.start, 0, this.index + 1);
    } catch {} // a fault is reported when its stop is reached
  }
}

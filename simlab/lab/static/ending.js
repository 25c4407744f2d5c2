// A lesson's first page, which only asks, and its last, which sums up.

function coverOf(lesson, kind) {
  const image = el(`img.${kind}`, { alt: "", width: 720, height: 504, loading: "lazy" });
  const load = async () => {
    const { image: src } = await source.cover(lesson).catch(() => ({}));
    if (src) image.src = src;
  };
  return { image, load };
}

function openingPage(lesson) {
  const { image, load } = coverOf(lesson, "cover");
  const guesses = lesson.steps.filter((step) => step.asks).length;
  const guessing = guesses ? `, and ${counted(guesses, "guess", "guesses")} to make on the way` : "";
  const plan = `${counted(lesson.steps.length, "short step", "short steps")}${guessing}.`;
  const words = el(
    "div",
    {},
    el("p.topic", {}, lesson.topic),
    el("h1", {}, lesson.question),
    lesson.steps.length > 0 && el("p.lead", {}, plan),
  );
  return { node: el("section.opening", {}, words, image), nextWords: "Begin", open: load };
}

class Ending {
  constructor(lesson) {
    this.lesson = lesson;
    this.nextWords = following(lesson) ? "Next lesson" : "All lessons";
    this.image = el("img", { id: "figure", alt: "" });
    this.takeaway = el("p.takeaway", { id: "takeaway" });
    this.background = el("div");
    this.idea = el("div", { hidden: true }, el("h2", {}, "The idea"), this.background);
    this.table = el("div", { id: "table" });
    this.command = el("pre", { id: "command" });
    this.saveFigure = el("a.button", {}, "Download figure");
    this.saveTable = el("a.button", { download: `${lesson.name}.csv` }, "Download table");
    const note = lesson.note && [
      el("p", {}, el("strong", {}, "They believe: "), lesson.note.misconception),
      el("p", {}, el("strong", {}, "Say: "), lesson.note.say),
    ];
    const exercises = lesson.exercises.map((task, i) => this.exercise(task, i));
    this.reading = el(
      "div.reading",
      {},
      this.takeaway,
      this.image,
      this.guesses(),
      this.idea,
      exercises.length > 0 && [el("h2", {}, "Try these"), el("ol.exercises", {}, exercises)],
      note && el("details", {}, el("summary", {}, "For the teacher"), note),
      el(
        "details",
        { open: source.live },
        el("summary", {}, "The numbers"),
        this.table,
        this.command,
        el("div.buttons", {}, copyButton(this.command), this.saveFigure, this.saveTable),
      ),
    );
    this.node = el(
      "section.ending",
      {},
      el("h1", {}, el("span.topic", {}, source.lastStep), lesson.question),
      this.reading,
    );
  }

  async open() {
    memory.set(`${this.lesson.name} done`, true);
    this.show(await source.summary(this.lesson));
  }

  show(summary) {
    Object.assign(this.image, { src: summary.image, alt: `${summary.alt}. ${summary.takeaway}` });
    if (summary.panels?.length) {
      const panel = ({ image, alt }) => el("img", { src: image, alt, width: 1200, height: 840 });
      this.image.replaceWith(el("div.panels", {}, summary.panels.map(panel)));
    }
    this.takeaway.textContent = summary.takeaway;
    this.background.innerHTML = summary.background; // Python has escaped these two
    this.table.innerHTML = summary.table;
    this.idea.hidden = !this.background.textContent.trim();
    this.command.textContent = summary.command;
    Object.assign(this.saveFigure, { href: summary.image, download: this.lesson.name });
    this.saveTable.href = `data:text/csv;charset=utf-8,${encodeURIComponent(summary.csv)}`;
  }

  guesses() {
    const made = this.lesson.steps
      .map((step, index) => !step.rounds && memory.get(guessKey(this.lesson, index, step.start)))
      .filter(Boolean);
    const lines = made.map(({ text, words, answer, right }) =>
      el(
        right ? "li.right" : "li",
        {},
        el("span", {}, text),
        el("span.note", {}, `You: ${words}. The truth: ${answer}.`),
      ),
    );
    return made.length > 0 && [el("h2", {}, "Your guesses"), el("ul.guesses", {}, lines)];
  }

  exercise(task, index) {
    const item = el("li", { innerHTML: task.question });
    const body = el("div", {}, el("p.note", {}, "Working it out…"));
    const details = el("details", {}, el("summary", {}, "Show the answer"), body);
    details.ontoggle = async () => {
      try {
        const { text, settings, words } = (await source.answers(this.lesson))[index];
        const link = (run, i) =>
          el("a", { href: address(this.lesson, "explore", run) }, `Try ${words[i] || "the defaults"}`);
        const runs = (source.live ? settings.map(link) : words).map((run) => el("p.note", {}, run));
        body.replaceChildren(el("p", {}, text), ...runs);
      } catch (error) {
        body.replaceChildren(el("p.error", {}, error.message));
      }
    };
    if (task.answered) item.append(details);
    return item;
  }
}

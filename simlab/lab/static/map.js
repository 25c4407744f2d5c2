// The map of the course.

const following = (lesson) => source.lessons[source.lessons.indexOf(lesson) + 1];

const INVITATION =
  "Here the truth is known, because we made the data. " +
  "Guess what a regression will do, then watch it happen ten thousand times.";

function card(lesson, image) {
  const done = memory.get(`${lesson.name} done`) && el("span.done", {}, " ✓ done");
  const name = el("span.note", {}, lesson.name.replaceAll("-", " "), done);
  const words = el("span", {}, el("strong", {}, lesson.question), name);
  return el("li", {}, el("a.card", { href: address(lesson, "question") }, image, words));
}

function mapPage() {
  const { lessons } = source;
  const covers = new Map(lessons.map((lesson) => [lesson, coverOf(lesson, "thumb")]));
  const topics = [...new Set(lessons.map((lesson) => lesson.topic))].map((topic, index) => {
    const members = lessons.filter((lesson) => lesson.topic === topic);
    const cards = members.map((lesson) => card(lesson, covers.get(lesson).image));
    const heading = el("h2", {}, el("span", { "aria-hidden": true }, `${index + 1}`), topic);
    return el("section.unit", {}, heading, el("ol.cards", {}, cards));
  });
  const hero = el(
    "div.hero",
    {},
    el("h1", {}, "Regression, ", el("em", {}, "by simulation")),
    el("p.lead", {}, INVITATION),
    el("a.button.primary", { href: address(lessons[0], "question") }, "Start with the first lesson"),
  );
  const forget = button("Forget my guesses", () => {
    memory.clear();
    route();
  });
  const smallPrint = el("p.note.small-print", {}, "Your guesses stay in this browser. ", forget);
  return {
    node: el("div.map", {}, hero, topics, smallPrint),
    async open() {
      // In turn, so that a click on a lesson never queues behind them.
      for (const { load } of covers.values()) if (!this.closed) await load();
    },
    close() {
      this.closed = true;
    },
  };
}

// The map of the course.

const following = (lesson) => source.lessons[source.lessons.indexOf(lesson) + 1];

function mapPage() {
  const covers = [];
  const card = (lesson) => {
    const { image, load } = coverOf(lesson, "thumb");
    covers.push(load);
    const name = el(
      "span.note",
      {},
      lesson.name.replaceAll("-", " "),
      memory.get(`${lesson.name} done`) && el("span.done", {}, " ✓ done"),
    );
    return el(
      "li",
      {},
      el(
        "a.card",
        { href: address(lesson, "question") },
        image,
        el("span", {}, el("strong", {}, lesson.question), name),
      ),
    );
  };
  const topics = [...new Set(source.lessons.map((lesson) => lesson.topic))].map((topic, index) => {
    const members = source.lessons.filter((lesson) => lesson.topic === topic);
    return el(
      "section.unit",
      {},
      el("h2", {}, el("span", { "aria-hidden": true }, `${index + 1}`), topic),
      el("ol.cards", {}, members.map(card)),
    );
  });
  const forget = el("button", { onclick: () => (memory.clear(), route()) }, "Forget my guesses");
  const page = {
    node: el(
      "div.map",
      {},
      el(
        "div.hero",
        {},
        el("h1", {}, "Regression, ", el("em", {}, "by simulation")),
        el(
          "p.lead",
          {},
          "Here the truth is known, because we made the data. Guess what a regression will do, then watch it happen ten thousand times.",
        ),
        el(
          "a.button.primary",
          { href: address(source.lessons[0], "question") },
          "Start with the first lesson",
        ),
      ),
      topics,
      el("p.note.small-print", {}, "Your guesses stay in this browser. ", forget),
    ),
    async open() {
      for (const load of covers) if (!page.closed) await load(); // in turn, so that a click never queues
    },
    close: () => (page.closed = true),
  };
  return page;
}

// The site's documents, which were computed ahead. `COURSE` lists its lessons.

// A page opened from a folder may not fetch, so each lesson is a script that calls `receive`.
const waiting = new Map();
const receive = (name, lesson) => waiting.get(name)(lesson);

function documentsOf(lesson) {
  lesson.loaded ??= new Promise((resolve, reject) => {
    waiting.set(lesson.name, resolve);
    const onerror = () => {
      lesson.loaded = null;
      reject(new Error("This lesson did not load. Check your connection, and reload the page."));
    };
    document.head.append(el("script", { src: lesson.script, onerror }));
  });
  return lesson.loaded;
}

const source = {
  live: false,
  lessons: COURSE,
  pages: {},
  firstPage: "question",
  lastStep: "Recap",
  stopsAhead: 3, // until the control is touched, to spare a phone's data
  start() {},
  samples: (step) => (step.resample ? SAMPLES : 1),
  cover: async (lesson) => lesson.cover,
  summary: async (lesson) => (await documentsOf(lesson)).summary,
  answers: async (lesson) => (await documentsOf(lesson)).answers,
  ending(lesson, query) {
    if (query.toString()) throw new Error("The address has settings, which this site cannot change.");
    return new Ending(lesson);
  },
  async frame(lesson, step, stop, sample) {
    const frame = (await documentsOf(lesson)).frames[step][sample][stop];
    frame.fetched ??= Object.assign(new Image(), { src: frame.image });
    await frame.fetched.decode().catch(() => (frame.fetched = null));
    return frame;
  },
};

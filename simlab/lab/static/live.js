// The lab's documents, which its server computes when they are first asked for.

const STOPPED = "The lab has stopped. Start it again with simlab lab, and this page will carry on.";
const MOST_KEPT = 2000;
const FILE_PATIENCE = 2500; // milliseconds that the other lessons wait for a user's file
const kept = new Map();

const get = async (path) => (await fetch(`api/${path}`)).json();

async function post(path, request) {
  const response = await fetch(`api/${path}`, { method: "POST", body: JSON.stringify(request) }).catch(() => {
    throw new Error(STOPPED);
  });
  const answer = await response
    .json()
    .catch(() => ({ error: "The lab failed. Its terminal has the details." }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function documentFor(request) {
  const key = JSON.stringify(request);
  if (kept.size > MOST_KEPT) kept.clear();
  if (!kept.has(key)) {
    kept.set(key, post("lesson", request));
    kept.get(key).catch(() => kept.delete(key));
  }
  return kept.get(key);
}

const source = {
  live: true,
  lessons: [],
  pages: {},
  firstPage: "explore",
  lastStep: "Explore",
  stopsAhead: Infinity,
  samples: (step) => (step.resample ? 10 ** 6 : 1),
  cover: ({ name }) => documentFor({ name, part: "cover" }),
  answers: ({ name }) => documentFor({ name, part: "answers" }),
  frame: ({ name }, step, stop, sample) =>
    documentFor({ name, part: "frame", step, stop, seed: `${sample + 1}` }),
  ending: (lesson, query) => new Explore(lesson, query),

  /** Load the course, and again whenever the lab restarts or a user's file is saved. */
  async start(changed) {
    let loaded;
    const look = async () => {
      const version = await get("version");
      if ($("notice").textContent === STOPPED) changed();
      if (version === loaded) return false;
      await this.load(changed);
      loaded = version;
      return true;
    };
    const watch = async () => {
      try {
        if (await look()) changed();
      } catch {
        tell(STOPPED);
      }
      setTimeout(watch, 700);
    };
    await look().catch(() => {});
    watch();
  },

  async load(changed) {
    const { own, lessons } = await get("course");
    kept.clear();
    const theirs = own.map((name) => ({
      name,
      topic: "Your own",
      question: name,
      steps: [],
      error: `${name}.py is still loading.`,
    }));
    let late = false;
    const loading = theirs.map(async (lesson) => {
      const outline = await documentFor({ name: lesson.name, part: "outline" }).catch((error) => ({
        error: error.message,
      }));
      Object.assign(lesson, { error: null }, outline);
      const [showing] = location.hash.slice(1).split(/[/?]/); // a lesson's name, or nothing for the map
      if (late && ["", encodeURIComponent(lesson.name)].includes(showing)) changed();
    });
    await Promise.race([Promise.all(loading), pause(FILE_PATIENCE)]);
    late = true;
    this.lessons = [...theirs, ...lessons];
  },
};

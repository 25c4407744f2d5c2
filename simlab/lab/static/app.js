// The page's state is its address: #lesson/question, #lesson/2, #lesson/2/answer, #lesson/explore.

let page = {};
let place = null; // the lesson, and which of its pages is showing

/** Return a lesson's pages, in the order that a clicker goes through them. */
function pagesOf(lesson) {
  const steps = lesson.steps.flatMap((step, i) =>
    step.asks ? [`${i + 1}`, `${i + 1}/answer`] : [`${i + 1}`],
  );
  return ["question", ...steps, "explore"];
}

function pageAt(hash) {
  const [path, query] = hash.slice(1).split(/\?(.*)/s);
  const [name, rest] = path.split(/\/(.*)/s);
  place = null;
  if (!name) return mapPage();
  if (Object.hasOwn(source.pages, path)) return source.pages[path].make();
  const lesson = source.lessons.find((each) => each.name === decodeURIComponent(name));
  if (!lesson) throw new Error(`There is no lesson called “${decodeURIComponent(name)}”.`);
  if (lesson.error) throw new Error(lesson.error);
  const part = rest ?? source.firstPage;
  if (!pagesOf(lesson).includes(part)) throw new Error(`“${lesson.name}” has no step “${part}”.`);
  place = { lesson, part };
  if (part === "question") return openingPage(lesson);
  if (part === "explore") return source.ending(lesson, new URLSearchParams(query));
  const index = parseInt(part) - 1;
  const asking = lesson.steps[index].asks && !part.endsWith("answer");
  return new Stage(lesson, index, asking, new URLSearchParams(query));
}

async function route() {
  const focused = document.activeElement;
  const hadFocus = focused.closest("#view, #trail"); // both are about to be rebuilt
  page.close?.();
  clearTimeout(keepAddress.timer);
  tell();
  try {
    page = pageAt(location.hash);
  } catch (error) {
    place = null;
    page = { node: el("div.map", {}, el("p.lead", {}, el("a", { href: "#" }, "See all the lessons"))) };
    tell(error.message);
  }
  const shown = page;
  $("view").replaceChildren(page.node);
  showPlace();
  scrollTo(0, 0);
  if (hadFocus) ($(focused.id) ?? $("view")).focus({ preventScroll: true });
  document.body.dataset.state = "loading";
  try {
    await page.open?.();
  } catch (error) {
    if (page === shown) tell(error.message);
  }
  if (page === shown) document.body.dataset.state = "ready";
}

function showPlace() {
  const { lesson, part } = place ?? {};
  document.title = lesson ? lesson.question : "Regression by simulation";
  $("where").textContent = lesson && part !== "question" ? lesson.question : "";
  $("turn").hidden = !lesson;
  $("next").textContent = page.nextWords ?? "Next";
  $("trail").replaceChildren(...(lesson ? trail(lesson, part) : []));
}

/** Return a link to each step. */
function trail(lesson, part) {
  const link = (to, title, words = to) => {
    const current = part.split("/")[0] === to && "step";
    const label = words === title ? title : `Step ${to}: ${title}`;
    return el("a", { href: address(lesson, to), title, "aria-label": label, "aria-current": current }, words);
  };
  const steps = lesson.steps.map((step, i) => link(`${i + 1}`, step.title));
  return [...steps, link("explore", source.lastStep, source.lastStep)];
}

/** Open an address at once, so that a second press of the clicker acts on the new page. */
function go(hash) {
  history.pushState(null, "", hash);
  route();
}

function turn(by) {
  if (!place) return;
  const tookThePress = by > 0 ? page.advance?.() : page.retreat?.();
  if (tookThePress) return;
  const { lesson, part } = place;
  const pages = pagesOf(lesson);
  const to = pages[pages.indexOf(part) + by];
  if (to) go(address(lesson, to));
  else if (by > 0 && following(lesson)) go(address(following(lesson), "question"));
  else go("#");
}

function changeLesson(by) {
  if (!place) return;
  const { lessons } = source;
  go(address(lessons.at((lessons.indexOf(place.lesson) + by) % lessons.length), "question"));
}

function present(on = !document.body.classList.contains("presenting")) {
  document.body.classList.toggle("presenting", on);
  $("present").setAttribute("aria-pressed", on);
  if (on) document.documentElement.requestFullscreen?.().catch(() => {});
  else if (document.fullscreenElement) document.exitFullscreen();
}

const TURNS = { PageDown: 1, PageUp: -1, ArrowRight: 1, ArrowLeft: -1, ArrowDown: 1, ArrowUp: -1, " ": 1 };
const SHORTCUTS = {
  p: () => present(),
  escape: () => present(false),
  m: () => go("#"),
  "[": () => changeLesson(-1),
  "]": () => changeLesson(1),
  "+": () => page.nudge?.(1),
  "=": () => page.nudge?.(1),
  "-": () => page.nudge?.(-1),
};

/** Say whether the focused control, or a page that scrolls, has its own use for this key. */
function isSpokenFor({ key, target }) {
  if (key.startsWith("Page") || key === "Escape") return false; // a clicker always works
  if (target.matches("textarea, select, input[type=text], input[type=number]")) return true;
  if (key === " ") return target.matches("button, summary, [type=checkbox], [type=radio]:not(:checked)");
  if (key.startsWith("Arrow") && target.matches("input, [role=slider], .table")) return true;
  return ["ArrowUp", "ArrowDown"].includes(key) && place?.part === "explore";
}

function onKey(event) {
  const { key, ctrlKey, metaKey, altKey, shiftKey } = event;
  const withCommand = (ctrlKey || metaKey || altKey) && !event.getModifierState("AltGraph"); // for [ and ]
  if (withCommand || isSpokenFor(event)) return;
  if (TURNS[key] && place) {
    event.preventDefault();
    turn(shiftKey && key === " " ? -1 : TURNS[key]);
  } else {
    SHORTCUTS[key.toLowerCase()]?.();
    const buttons = [...$("view").querySelectorAll("[aria-keyshortcuts]")];
    buttons.find((each) => each.getAttribute("aria-keyshortcuts") === key.toUpperCase())?.click();
  }
}

/** A button or a guess that kept the focus after a click would take Space and the arrows for itself. */
async function releaseFocus(click) {
  if (!click.detail) return; // it came from the keyboard
  await pause(0); // a label passes its click on first
  if (document.activeElement.matches("button, [name=guess]")) document.activeElement.blur();
}

async function start() {
  const links = Object.entries(source.pages).map(([path, { title }]) =>
    el("a.button", { href: `#${path}` }, title),
  );
  const presenter = button("Present", () => present(), "P");
  Object.assign(presenter, { id: "present", ariaPressed: false });
  $("tools").append(...links, presenter);
  $("back").onclick = () => turn(-1);
  $("next").onclick = () => turn(1);
  await source.start(route);
  addEventListener("hashchange", route);
  addEventListener("keydown", onKey);
  addEventListener("click", releaseFocus);
  addEventListener("fullscreenchange", () => document.fullscreenElement || present(false));
  route();
}

start();

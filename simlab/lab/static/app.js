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
  if (!pagesOf(lesson).includes(part)) throw new Error(`The lesson “${lesson.name}” has no step “${part}”.`);
  place = { lesson, part };
  if (part === "question") return openingPage(lesson);
  if (part === "explore") return source.ending(lesson, new URLSearchParams(query));
  const index = parseInt(part) - 1;
  return new Stage(
    lesson,
    index,
    lesson.steps[index].asks && !part.endsWith("answer"),
    new URLSearchParams(query),
  );
}

async function route() {
  const [hadFocus, focusedId] = [$("view").contains(document.activeElement), document.activeElement?.id];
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
  if (hadFocus) ($(focusedId) ?? $("view")).focus({ preventScroll: true });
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
  const stops = lesson
    ? [...lesson.steps.map((step, i) => [`${i + 1}`, step.title]), ["explore", source.lastStep]]
    : [];
  const links = stops.map(([to, title], i) => {
    const link = el(
      "a",
      { href: address(lesson, to), title, "aria-label": `Step ${i + 1}: ${title}` },
      to === "explore" ? title : to,
    );
    if (part.split("/")[0] === to) link.setAttribute("aria-current", "step");
    return link;
  });
  $("trail").replaceChildren(...links);
}

/** Open an address at once, so that a second press of the clicker acts on the new page. */
function go(hash) {
  history.pushState(null, "", hash);
  route();
}

function turn(by) {
  if (!place || (by > 0 && page.advance?.())) return;
  const pages = pagesOf(place.lesson);
  const [to, after] = [pages[pages.indexOf(place.part) + by], following(place.lesson)];
  go(to ? address(place.lesson, to) : by > 0 && after ? address(after, "question") : "#");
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
  k: () => page.playButton?.click(),
  n: () => $("view").querySelector("[aria-keyshortcuts=N]")?.click(),
  r: () => page.reset?.(),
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
  const withCommand = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph"); // [ may need AltGr
  if (withCommand || isSpokenFor(event)) return;
  const by = TURNS[event.key];
  if (by && place) {
    event.preventDefault();
    turn(event.shiftKey && event.key === " " ? -1 : by);
  } else SHORTCUTS[event.key.toLowerCase()]?.();
}

async function start() {
  const links = Object.entries(source.pages).map(([path, { title }]) =>
    el("a.button", { href: `#${path}` }, title),
  );
  const presenter = el(
    "button",
    { id: "present", title: "Fill the screen (P)", "aria-pressed": false, onclick: () => present() },
    "Present",
  );
  $("tools").append(...links, presenter);
  $("back").onclick = () => turn(-1);
  $("next").onclick = () => turn(1);
  await source.start(route);
  addEventListener("hashchange", route);
  addEventListener("keydown", onKey);
  addEventListener("fullscreenchange", () => document.fullscreenElement || present(false));
  route();
}

start();

// Small tools that every part of the page uses.

const $ = (id) => document.getElementById(id);

/** Make an element from "tag.class.class". Strings among the children are text, never markup. */
function el(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key === "role" || key.includes("-")) node.setAttribute(key, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

/** Make a button. If it has a key, pressing that clicks it. */
function button(words, onclick, key) {
  const shortcut = key && { title: `${words} (${key})`, "aria-keyshortcuts": key };
  return el("button", { onclick, ...shortcut }, words);
}

const counted = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
const percent = (share) => `${100 * share}%`;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

function written(number, decimals) {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return (+number.toFixed(decimals) + 0).toLocaleString("en", digits).replace("-", "−");
}

/** Lay a node over a picture's plot. */
function overPlot(node, area) {
  for (const side of ["left", "top", "width", "height"]) node.style[side] = percent(area[side]);
  return node;
}

function address(lesson, place, query = {}) {
  const text = new URLSearchParams(query).toString().replaceAll("%2C", ",");
  return `#${encodeURIComponent(lesson.name)}/${place}${text && "?"}${text}`;
}

/** Keep a control's state in the address. Browsers ration changes, so a drag writes only its last. */
function keepAddress(hash) {
  clearTimeout(keepAddress.timer);
  const from = location.hash; // a link may change it a moment before the page hears of that
  keepAddress.timer = setTimeout(() => location.hash === from && history.replaceState(null, "", hash), 120);
}

function tell(message = "") {
  $("notice").textContent = message;
}

function copyButton(command) {
  const copy = button("Copy command", async () => {
    try {
      if (!command.textContent) throw new Error();
      await navigator.clipboard.writeText(command.textContent);
      copy.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(command);
      copy.textContent = "Could not copy";
    }
    await pause(2000);
    copy.textContent = "Copy command";
  });
  return copy;
}

/** A student's guesses and progress, which never leave the browser. */
const memory = {
  // Courses on one host share its storage, so each keeps to its own folder's.
  prefix: `simlab ${location.pathname.replace(/index\.html$/, "")} `,
  session: new Map(),
  get(key) {
    try {
      return this.session.get(key) ?? JSON.parse(localStorage.getItem(this.prefix + key));
    } catch {
      return null; // private windows may forbid storage
    }
  },
  set(key, value) {
    this.session.set(key, value);
    try {
      localStorage.setItem(this.prefix + key, JSON.stringify(value));
    } catch {}
  },
  clear() {
    this.session.clear();
    try {
      const ours = Object.keys(localStorage).filter((key) => key.startsWith(this.prefix));
      for (const key of ours) localStorage.removeItem(key);
    } catch {}
  },
};

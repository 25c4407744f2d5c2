// The page's state is its address: #experiment?setting=value&seed=1

import { makeControl } from "./controls.js";

const $ = (id) => document.getElementById(id);
const page = crypto.randomUUID();
const SEED = { name: "seed", help: "", default: "1", choices: [], stops: [] };
const PATIENCE = 1000; // milliseconds that a newer setting waits for a quick pass
const experiments = await (await fetch("api/experiments")).json();

let experiment;
let controls = [];
let version = 0; // of the settings
let versionShown = 0;
let quickPass = null; // the latest
let addressTimer;

function open() {
  clearTimeout(addressTimer);
  const [name, query] = location.hash.slice(1).split("?");
  const given = new URLSearchParams(query);
  const chosen = experiments.find((each) => encodeURIComponent(each.name) === name) ?? experiments[0];
  if (chosen !== experiment) clear();
  experiment = chosen;
  document.title = `${experiment.name} · simlab`;
  $("experiment").value = experiment.name;
  $("question").textContent = experiment.question;
  $("background").innerHTML = experiment.background; // the server has escaped these
  $("exercises").innerHTML = experiment.exercises;
  $("exercises-heading").hidden = !experiment.exercises;
  controls = [...experiment.controls, SEED].map((each) =>
    makeControl(each, given.get(each.name) ?? each.default, changed),
  );
  $("controls").replaceChildren(...controls.map((control) => control.node));
  update();
}

function clear() {
  for (const id of ["takeaway", "table", "command", "problem"]) $(id).replaceChildren();
  for (const id of ["save-figure", "save-table"]) $(id).removeAttribute("href");
  $("figure").removeAttribute("src");
  $("figure").alt = "";
  $("status").textContent = "Running…";
  quickPass = null;
}

function settings() {
  const changes = controls.filter((control) => !control.isDefault());
  return Object.fromEntries(changes.map((control) => [control.name, control.current()]));
}

function address(name, values) {
  const query = new URLSearchParams(values).toString().replaceAll("%2C", ",");
  return `#${encodeURIComponent(name)}${query && "?"}${query}`;
}

function changed() {
  // Browsers ration changes of address, so a drag writes only its last.
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => history.replaceState(null, "", address(experiment.name, settings())), 60);
  update();
}

// A drag shows each quick pass as it comes, and then asks for wherever the slider has got to.
// Any new request cancels this page's earlier one on the server.
async function update() {
  const asked = ++version;
  document.body.dataset.pass = "pending";
  $("status").textContent = $("status").textContent.replace(/^(Full pass.*\.)$/, "$1 Updating…");
  if (quickPass) await Promise.race([quickPass.answer, quickPass.overdue]);
  if (asked !== version) return;
  quickPass = { answer: request(true), overdue: new Promise((done) => setTimeout(done, PATIENCE)) };
  if ((await quickPass.answer) && asked === version) await request(false);
}

async function request(quick) {
  const [asked, name] = [version, experiment.name];
  const { seed = "1", ...rest } = settings();
  const body = JSON.stringify({ name, settings: rest, seed, quick, page });
  const answer = await fetch("api/run", { method: "POST", body })
    .then((response) => response.json())
    .catch(() => ({ error: "The lab has stopped. Start it again with simlab lab." }));
  const latest = asked === version;
  if (name !== experiment.name || asked < versionShown || (!latest && (!quick || answer.error))) return false;
  versionShown = asked;
  complain(answer.error ?? "");
  if (!answer.error) show(answer);
  else $("status").textContent = $("status").textContent.replace(/ (The full|Updating).*|^Running…/, "");
  if (latest) document.body.dataset.pass = answer.error ? "refused" : quick ? "quick" : "full";
  return !answer.error;
}

function complain(message) {
  const flag = message.match(/--[a-z][\w-]*/)?.[0];
  const culprit = controls.find((control) => control.flag === flag);
  for (const control of controls) control.complain(control === culprit ? message : "");
  $("problem").textContent = culprit ? "" : message;
}

function show(answer) {
  Object.assign($("figure"), { src: answer.image, alt: `${answer.title}. ${answer.takeaway}` });
  $("takeaway").textContent = answer.takeaway;
  $("table").innerHTML = answer.table;
  $("command").textContent = answer.command;
  const reps = `${answer.reps.toLocaleString("en")} replications.`;
  $("status").textContent = answer.quick ? `Quick pass: ${reps} The full one is coming.` : `Full pass: ${reps}`;
  const table = `data:text/csv;charset=utf-8,${encodeURIComponent(answer.csv)}`;
  Object.assign($("save-figure"), { href: answer.image, download: `${experiment.name}.png` });
  Object.assign($("save-table"), { href: table, download: `${experiment.name}.csv` });
}

function go(name, values = {}) {
  history.pushState(null, "", address(name, values));
  open();
}

function step(by) {
  go(experiments.at((experiments.indexOf(experiment) + by) % experiments.length).name);
}

for (const [topic, members] of Map.groupBy(experiments, (each) => each.topic)) {
  const group = Object.assign(document.createElement("optgroup"), { label: topic });
  group.append(...members.map((each) => new Option(`${each.name}: ${each.question}`, each.name)));
  $("experiment").append(group);
}
$("experiment").onchange = () => go($("experiment").value);
$("previous").onclick = () => step(-1);
$("next").onclick = () => step(1);
$("reset").onclick = () => go(experiment.name);
$("resample").onclick = () => {
  $("set-seed").value = 2 + Math.floor(Math.random() * 99_998);
  changed();
};
$("present").onclick = () => {
  const presenting = document.body.classList.toggle("presenting");
  Object.assign($("present"), { ariaPressed: String(presenting), textContent: presenting ? "Leave" : "Present" });
};
$("copy").onclick = async () => {
  await navigator.clipboard.writeText($("command").textContent);
  $("copy").textContent = "Copied";
  setTimeout(() => ($("copy").textContent = "Copy command"), 1500);
};

const SHORTCUTS = { n: "resample", r: "reset", p: "present", "[": "previous", "]": "next" };
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && document.body.classList.contains("presenting")) $("present").click();
  const typing = event.target.matches("select, input[type=text]");
  const command = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph"); // [ may need AltGr
  if (!typing && !command) $(SHORTCUTS[event.key.toLowerCase()])?.click();
});
addEventListener("popstate", open);
open();

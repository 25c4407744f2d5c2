// "Your data": a table, menus of its columns, and the reports of fit, stress and retest.

// What each tab runs, and which menus it shows.
const ANALYSES = {
  Fit: { command: "fit", menus: ["y", "x", "formula", "se", "cluster", "time", "weights"] },
  "Six curves": { command: "fit", menus: ["y", "one"], options: { forms: true } },
  Predict: { command: "fit", menus: ["y", "x", "formula", "predict"] },
  "Which interval?": {
    command: "stress",
    menus: ["y", "x", "formula", "coef", "cluster", "time", "weights", "independent"],
  },
  Retest: { command: "retest", menus: ["first", "second", "label", "reliability"] },
};
const READING = { sheet: "Sheet", decimal: "Decimal mark", na: "Codes for missing", encoding: "Encoding" };

const ROW_NUMBER = /^(id|no\.?|row|case|obs|#)$|[ _.]id$/i; // a poor column to start from

const labelled = (words, input) => el("label.field", {}, el("span", {}, words), input);
const textBox = (name, more) => el("input", { type: "text", name, ...more });

function select(values, chosen = values[0], name = "") {
  const options = values.map((value) => new Option(value || "–", value, false, value === chosen));
  return el("select", { name }, options);
}

/** Return the first rows of a table. */
function glimpse(columns) {
  const row = (tag, textOf) => {
    const cells = columns.map((column) => el(column.numeric ? tag : `${tag}.word`, {}, textOf(column)));
    return el("tr", {}, cells);
  };
  const head = row("th", (column) => column.name);
  const body = (columns[0]?.cells ?? []).map((_, i) => row("td", (column) => column.cells[i]));
  return el("div.table", { tabIndex: 0 }, el("table", {}, el("thead", {}, head), el("tbody", {}, body)));
}

/** Name the columns of cells that were copied without their headings, so that no row is lost. */
function withHeadings(text) {
  const first = text.trimStart().split("\n")[0].trim().split("\t");
  if (first.length < 2 || !first.every((cell) => /^[-+−]?[\d.,]+%?$/.test(cell.trim()))) return text;
  return `${first.map((_, i) => `column${i + 1}`).join("\t")}\n${text.trimStart()}`;
}

function base64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.lastIndexOf(",") + 1));
    reader.onerror = () => reject(new Error("The browser could not read that file."));
    reader.readAsDataURL(blob);
  });
}

class OwnData {
  constructor() {
    this.turn = 0;
    this.paste = el("textarea", {
      id: "paste",
      rows: 4,
      spellcheck: false,
      placeholder: "Paste cells from a spreadsheet, with their headings, or drop a file here",
      "aria-label": "Cells from a spreadsheet",
    });
    this.paste.oninput = (event) => {
      if (event.inputType === "insertFromPaste") this.paste.value = withHeadings(this.paste.value);
      clearTimeout(this.typing);
      this.typing = setTimeout(() => this.takePasted(), 300);
    };
    const picker = el("input", { type: "file", id: "file", hidden: true });
    picker.onchange = () => {
      this.take(picker.files[0]);
      picker.value = ""; // so that the same file, mended, can be chosen again
    };
    const choose = el("button.primary", { onclick: () => picker.click() }, "Choose a file");
    const examples = DATA.tables.map((name) => button(name, () => this.load({ name })));
    const hints = Object.entries(READING).map(([name, words]) => labelled(words, textBox(name)));
    this.reading = el("form.fields.plain", { onchange: () => this.table && this.load(this.table) }, hints);
    this.howToRead = el("details", {}, el("summary", {}, "How to read it"), this.reading);
    this.problem = el("p.error", { role: "alert" });
    this.preview = el("div");
    this.work = el("div");
    const limits = `CSV, Excel, Stata or SPSS, up to ${DATA.bytes / 1e6} MB.`;
    this.node = el(
      "section.data",
      {},
      el("h1", {}, "Your data"),
      el("p.note", {}, `${limits} It stays on this computer, and is not saved.`),
      this.paste,
      el("div.buttons", {}, choose, picker, el("span.note", {}, "or try"), examples),
      this.howToRead,
      this.problem,
      this.preview,
      this.work,
    );
  }

  /** Take a file dropped anywhere in the window, which would otherwise leave the lab to show it. */
  open() {
    document.ondragover = (event) => event.preventDefault();
    document.ondrop = (event) => {
      const [file] = event.dataTransfer.files;
      if (!file) return;
      event.preventDefault();
      this.take(file);
    };
  }

  close() {
    document.ondragover = document.ondrop = null;
  }

  takePasted() {
    if (!this.paste.value.trim()) return;
    const file = new File([this.paste.value], "pasted.txt");
    const link = { href: URL.createObjectURL(file), download: file.name };
    this.take(file, el("a.button", link, `Save as ${file.name}`));
  }

  async take(file, saveLink = null) {
    if (!file) return;
    this.saveLink = saveLink;
    try {
      if (file.size > DATA.bytes) {
        const limit = `the lab's limit of ${DATA.bytes / 1e6} MB`;
        throw new Error(`${file.name} is over ${limit}. Use simlab fit, which takes larger files.`);
      }
      await this.load({ name: file.name, content: await base64(file) });
    } catch (error) {
      this.problem.textContent = error.message;
    }
  }

  /** Send the table with a request. Return the answer, or nothing if a newer request has gone. */
  async send(request) {
    const turn = ++this.turn;
    const hints = Object.fromEntries([...new FormData(this.reading)].filter(([, value]) => value));
    const whole = { ...this.table, ...hints, ...request };
    const answer = await post("data", whole).catch((error) => ({ error: error.message }));
    return turn === this.turn ? answer : null;
  }

  async load(table) {
    if (this.table && table.name !== this.table.name) this.reading.reset(); // those hints were another's
    this.table = table;
    const answer = await this.send({});
    if (!answer) return;
    const { error = "", columns, rows, notes = [] } = answer;
    const remarks = [error, ...notes].join(" ");
    if (Object.keys(READING).some((name) => remarks.includes(`--${name}`))) this.howToRead.open = true;
    this.problem.textContent = error;
    for (const part of [this.preview, this.work]) part.replaceChildren();
    if (error) return;
    const heading = el("h2", {}, `${table.name}: ${counted(rows, "row", "rows")}`);
    this.preview.append(heading, glimpse(columns), ...notes.map((note) => el("p.note", {}, note)));
    if (!columns.some((column) => column.numeric)) {
      this.problem.textContent = "No column is all numbers, so there is nothing to explain.";
      return;
    }
    this.makeMenus(columns);
    this.choose(Object.keys(ANALYSES)[0]);
  }

  /** Return a response and a predictor to start from. */
  suggest(numbers) {
    const known = !this.table.content && DATA.suggested[this.table.name];
    const measured = numbers.filter((name) => !ROW_NUMBER.test(name));
    const [x, y = x] = measured.length > 1 ? measured : numbers;
    return known || [y, x];
  }

  makeMenus(columns) {
    const menu = (name, words, values, chosen) => labelled(words, select(values, chosen, name));
    const numbers = columns.filter((column) => column.numeric).map((column) => column.name);
    const any = ["", ...columns.map((column) => column.name)];
    const [y, x] = this.suggest(numbers);
    const ticks = columns.map(({ name }) => {
      const tick = el("input", { type: "checkbox", name: "x", value: name, checked: name === x && x !== y });
      return el("label", {}, tick, name);
    });
    this.columns = columns;
    this.menus = {
      y: menu("y", "Explain", numbers, y),
      x: el("fieldset.field.wide-field", {}, el("legend", {}, "From"), el("div.ticks", {}, ticks)),
      one: menu("one", "From", numbers, x),
      formula: el(
        "label.field.wide-field",
        {},
        el("span", {}, "Formula, which you may edit"),
        textBox("formula", { spellcheck: false }),
      ),
      se: menu("se", "Standard errors", ["", ...DATA.methods]),
      coef: labelled("Coefficient, if not the first", textBox("coef")),
      cluster: menu("cluster", "Rows come in groups by", any),
      time: menu("time", "Rows are in time by", any),
      weights: menu("weights", "Weights", ["", ...numbers]),
      independent: labelled(
        "The rows are independent",
        el("input", { type: "checkbox", name: "independent" }),
      ),
      predict: el("div.fields.wide-field"),
      first: menu("first", "First measurement", numbers, x),
      second: menu("second", "Second measurement", numbers, y),
      label: menu("label", "Names", any),
      reliability: labelled(
        "Reliability, if known",
        el("input", { type: "number", name: "reliability", min: 0, max: 1, step: "any" }),
      ),
    };
    this.form = el(
      "form.fields",
      { onsubmit: (event) => event.preventDefault(), onchange: (event) => this.changed(event.target) },
      Object.values(this.menus),
    );
    this.tabs = Object.keys(ANALYSES).map((title) => button(title, () => this.choose(title)));
    this.report = el("div.report", { id: "report", "aria-live": "polite" });
    this.work.append(el("div.buttons.tabs", {}, this.tabs), this.form, this.report);
    this.writeFormula();
  }

  column(name) {
    return this.columns.find((column) => column.name === name);
  }

  writeFormula() {
    const chosen = new FormData(this.form);
    const response = chosen.get("y");
    const predictors = chosen.getAll("x").filter((name) => name !== response);
    const terms = predictors.map((name) => this.column(name).term);
    this.form.elements.formula.value = `${this.column(response).term} ~ ${terms.join(" + ") || 1}`;
    this.askForNewRow();
  }

  askForNewRow() {
    const right = this.form.elements.formula.value.split("~").at(-1);
    const names = right.match(/`[^`]+`|[\p{L}\p{N}_.]+/gu) ?? [];
    this.newRow = this.columns
      .filter((column) => names.includes(column.term))
      .map(({ name, levels, cells }) => {
        const input = levels ? select(levels) : textBox("", { value: cells.find(Boolean) ?? "" });
        return [name, input];
      });
    this.menus.predict.replaceChildren(...this.newRow.map(([name, input]) => labelled(`At ${name}`, input)));
  }

  changed({ name }) {
    if (name === "x" || name === "y") this.writeFormula();
    if (name === "formula") this.askForNewRow();
    this.run();
  }

  choose(title) {
    this.analysis = ANALYSES[title];
    for (const tab of this.tabs) tab.setAttribute("aria-pressed", tab.textContent === title);
    for (const [name, menu] of Object.entries(this.menus)) menu.hidden = !this.analysis.menus.includes(name);
    this.run();
  }

  async run() {
    const { command, menus, options } = this.analysis;
    const shown = [...new FormData(this.form)].filter(([name, value]) => menus.includes(name) && value);
    const { y, x, one, formula, first, second, ...rest } = Object.fromEntries(shown);
    const given =
      command === "retest"
        ? [first, second]
        : [one ? `${this.column(y).term} ~ ${this.column(one).term}` : formula];
    if (menus.includes("predict"))
      rest.predict = Object.fromEntries(this.newRow.map(([name, input]) => [name, input.value]));
    this.report.setAttribute("aria-busy", true);
    const answer = await this.send({ command, arguments: given.filter(Boolean), ...rest, ...options });
    if (!answer) return;
    this.report.setAttribute("aria-busy", false);
    if (answer.error) return this.report.replaceChildren(el("p.error", { role: "alert" }, answer.error));
    const line = el("pre", { id: "command" }, answer.command);
    const buttons = el("div.buttons", {}, copyButton(line), this.table.content && this.saveLink);
    const report = el("div", { innerHTML: answer.report }); // which Python has escaped
    this.report.replaceChildren(line, buttons, report);
  }
}

let ownData; // kept while the tab is open, so that a visit to a lesson loses nothing
source.pages["your-data"] = { title: "Your data", make: () => (ownData ??= new OwnData()) };

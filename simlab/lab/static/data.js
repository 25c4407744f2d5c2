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

const labelled = (words, input) => el("label.field", {}, el("span", {}, words), input);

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
    this.paste.oninput = () => {
      clearTimeout(this.typing);
      this.typing = setTimeout(
        () => this.paste.value.trim() && this.take(new File([this.paste.value], "pasted.txt"), true),
        300,
      );
    };
    const picker = el("input", {
      type: "file",
      id: "file",
      hidden: true,
      onchange: () => (this.take(picker.files[0]), (picker.value = "")),
    });
    const examples = DATA.tables.map((name) => el("button", { onclick: () => this.load({ name }) }, name));
    this.reading = Object.fromEntries(
      Object.keys(READING).map((name) => [
        name,
        el("input", { type: "text", name, onchange: () => this.table && this.load(this.table) }),
      ]),
    );
    this.problem = el("p.error", { role: "alert" });
    this.preview = el("div");
    this.work = el("div");
    this.node = el(
      "section.data",
      {
        ondragover: (event) => event.preventDefault(),
        ondrop: (event) =>
          event.dataTransfer.files.length && (event.preventDefault(), this.take(event.dataTransfer.files[0])),
      },
      el("h1", {}, "Your data"),
      el(
        "p.note",
        {},
        `CSV, Excel, Stata or SPSS, up to ${DATA.bytes / 1e6} MB. It stays on this computer, and is not saved.`,
      ),
      this.paste,
      el(
        "div.buttons",
        {},
        el("button.primary", { onclick: () => picker.click() }, "Choose a file"),
        picker,
        el("span.note", {}, "or try"),
        examples,
      ),
      el(
        "details",
        {},
        el("summary", {}, "How to read it"),
        el(
          "div.fields",
          {},
          Object.entries(READING).map(([name, words]) => labelled(words, this.reading[name])),
        ),
      ),
      this.problem,
      this.preview,
      this.work,
    );
  }

  async take(file, pasted = false) {
    if (!file) return;
    this.saved =
      pasted &&
      el("a.button", { href: URL.createObjectURL(file), download: file.name }, `Save as ${file.name}`);
    try {
      if (file.size > DATA.bytes)
        throw new Error(
          `${file.name} is over the lab's limit of ${DATA.bytes / 1e6} MB. Use simlab fit, which takes larger files.`,
        );
      await this.load({ name: file.name, content: await base64(file) });
    } catch (error) {
      this.problem.textContent = error.message;
    }
  }

  /** Send the table with a request. Return the answer, or nothing if a newer request has gone. */
  async send(request) {
    const turn = ++this.turn;
    const reading = Object.entries(this.reading)
      .filter(([, input]) => input.value)
      .map(([name, input]) => [name, input.value]);
    const answer = await post("data", { ...this.table, ...Object.fromEntries(reading), ...request }).catch(
      (error) => ({ error: error.message }),
    );
    return turn === this.turn ? answer : null;
  }

  async load(table) {
    this.table = table;
    const answer = await this.send({});
    if (!answer) return;
    this.problem.textContent = answer.error ?? "";
    for (const part of [this.preview, this.work]) part.replaceChildren();
    if (answer.error) return;
    const { columns, rows, notes } = answer;
    const line = (tag, cell) =>
      el(
        "tr",
        {},
        columns.map((column) => el(column.numeric ? tag : `${tag}.word`, {}, cell(column))),
      );
    const first = (columns[0]?.cells ?? []).map((_, i) => line("td", (column) => column.cells[i]));
    this.preview.append(
      el("h2", {}, `${table.name}: ${rows.toLocaleString("en")} rows`),
      el(
        "div.table",
        { tabIndex: 0 },
        el(
          "table",
          {},
          el(
            "thead",
            {},
            line("th", (column) => column.name),
          ),
          el("tbody", {}, first),
        ),
      ),
      ...notes.map((note) => el("p.note", {}, note)),
    );
    this.makeMenus(columns);
    this.choose(Object.keys(ANALYSES)[0]);
  }

  makeMenus(columns) {
    const numeric = columns.filter((column) => column.numeric);
    const menu = (name, words, values, chosen = "") => {
      const options = values.map((value) => new Option(value || "–", value, false, value === chosen));
      return labelled(words, el("select", { name }, options));
    };
    const [numbers, any] = [
      numeric.map((column) => column.name),
      ["", ...columns.map((column) => column.name)],
    ];
    const [y, x] = DATA.suggested[this.table.content ? "" : this.table.name] ?? [
      numbers[1] ?? numbers[0],
      numbers[0],
    ];
    const ticks = columns.map(({ name }) =>
      el(
        "label",
        {},
        el("input", { type: "checkbox", name: "x", value: name, checked: name === x && x !== y }),
        name,
      ),
    );
    this.columns = columns;
    this.menus = {
      y: menu("y", "Explain", numbers, y),
      x: el("fieldset.field.wide-field", {}, el("legend", {}, "From"), el("div.ticks", {}, ticks)),
      one: menu("one", "From", numbers, x),
      formula: el(
        "label.field.wide-field",
        {},
        el("span", {}, "Formula, which you may edit"),
        el("input", { type: "text", name: "formula", spellcheck: false }),
      ),
      se: menu("se", "Standard errors", ["", ...DATA.methods]),
      coef: labelled("Coefficient, if not the first", el("input", { type: "text", name: "coef" })),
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
    this.tabs = Object.keys(ANALYSES).map((title) =>
      el("button", { onclick: () => this.choose(title) }, title),
    );
    this.report = el("div.report", { id: "report", "aria-live": "polite" });
    this.work.append(el("div.buttons.tabs", {}, this.tabs), this.form, this.report);
    this.writeFormula();
  }

  column(name) {
    return this.columns.find((column) => column.name === name);
  }

  writeFormula() {
    const chosen = new FormData(this.form);
    const predictors = chosen
      .getAll("x")
      .filter((name) => name !== chosen.get("y"))
      .map((name) => this.column(name));
    this.form.elements.formula.value = `${this.column(chosen.get("y"))?.term ?? "y"} ~ ${predictors.map((column) => column.term).join(" + ") || 1}`;
    this.askForNewRow();
  }

  askForNewRow() {
    const right = this.form.elements.formula.value.split("~").at(-1);
    const names = right.match(/`[^`]+`|[\p{L}\p{N}_.]+/gu) ?? [];
    this.newRow = this.columns
      .filter((column) => names.includes(column.term))
      .map(({ name, levels, cells }) => {
        const input = levels
          ? el(
              "select",
              {},
              levels.map((level) => new Option(level, level)),
            )
          : el("input", { type: "text", value: cells.find(Boolean) ?? "" });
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
    const buttons = el("div.buttons", {}, copyButton(line), this.table.content && this.saved);
    this.report.replaceChildren(line, buttons, el("div", { innerHTML: answer.report })); // which Python has escaped
  }
}

let ownData; // kept while the tab is open, so that a visit to a lesson loses nothing
source.pages["your-data"] = { title: "Your data", make: () => (ownData ??= new OwnData()) };

// One setting's controls. Its text box holds the value; sliders and tick boxes edit that text.

function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

const items = (text) => text.split(",").map((item) => item.trim());

export function makeControl(control, value, changed) {
  const words = control.name.replaceAll("_", " ");
  const box = element("input", { type: "text", id: `set-${control.name}`, value, spellcheck: false });
  const error = element("p", { className: "error", id: `${box.id}-error`, role: "alert" });
  const editors = element("div", { className: control.choices.length ? "choices" : "sliders" });
  box.placeholder = control.default || "automatic";
  box.setAttribute("aria-describedby", error.id);

  const current = () => box.value.trim() || control.default;
  function set(values) {
    box.value = values.join(",");
    changed();
  }

  function slider(value, place, all) {
    const { stops } = control;
    const gaps = stops.map((stop) => Math.abs(stop - Number(value)));
    const input = element("input", { type: "range", min: 0, max: stops.length - 1 });
    input.value = Math.max(gaps.indexOf(Math.min(...gaps)), 0);
    input.ariaLabel = all.length > 1 ? `${words}, value ${place + 1}` : words;
    input.ariaValueText = value;
    input.oninput = () => {
      input.ariaValueText = stops[input.value];
      set(items(current()).with(place, stops[input.value]));
    };
    return input;
  }

  function tickBox(choice) {
    const checked = items(current().toLowerCase()).includes(choice.toLowerCase());
    const type = control.list ? "checkbox" : "radio";
    const input = element("input", { type, name: box.id, value: choice, checked });
    input.oninput = () => {
      const ticked = [...editors.querySelectorAll(":checked")].map((each) => each.value);
      if (ticked.length) set(ticked);
      else input.checked = true; // a list cannot be empty
    };
    return element("label", {}, input, ` ${choice}`);
  }

  function showEditors() {
    const sliders = control.stops.length ? items(current()).map(slider) : [];
    editors.replaceChildren(...sliders, ...control.choices.map(tickBox));
  }

  box.onchange = () => {
    showEditors();
    changed();
  };
  showEditors();
  const help = element("p", { className: "note" }, control.help);
  const label = element("label", { htmlFor: box.id }, words);
  return {
    node: element("div", { className: "control" }, label, box, help, editors, error),
    name: control.name,
    flag: `--${control.name.replaceAll("_", "-")}`,
    current,
    isDefault: () => current() === control.default,
    complain(message) {
      error.textContent = message;
      box.ariaInvalid = String(Boolean(message));
    },
  };
}

// Asking for a guess, and showing it beside the truth.

const guessKey = (lesson, step, stop) => `${lesson.name} ${step} ${stop}`; // in `memory`

function guessInWords(question, guess) {
  if (!question.between) return question.choices[guess];
  const unit = ["", "%"].includes(question.unit) ? question.unit : ` ${question.unit}`;
  return written(guess, question.decimals) + unit;
}

/** Return the form, and what goes over the picture. `choose` hears each change of mind. */
function askFor(question, guess, choose) {
  const form = el("fieldset.ask", {}, el("legend", {}, el("span.topic", {}, "Guess first"), question.text));
  if (question.between) {
    form.append(numberGuess(question, guess, choose));
    return { form };
  }
  const options = question.choices.map((words, index) => {
    const input = el("input", {
      type: "radio",
      name: "guess",
      checked: index === guess,
      onchange: () => choose(index),
    });
    return el("label", {}, input, el("span", {}, words));
  });
  if (!question.grid) {
    form.append(el("div.choices", {}, options));
    return { form };
  }
  const cells = el("div.cells", { role: "radiogroup", "aria-label": question.text }, options);
  form.append(el("p.note", {}, "Choose it in the picture."));
  return { form, overlay: overPlot(tiled(cells, question.grid), question.picture.area) };
}

function tiled(cells, [columns, rows]) {
  cells.style.gridTemplate = `repeat(${rows}, 1fr) / repeat(${columns}, 1fr)`;
  return cells;
}

function numberGuess(question, guess, choose) {
  const [min, max] = question.between;
  const shown = el("output.big", {}, guess === null ? "?" : guessInWords(question, guess));
  const slider = el("input", {
    type: "range",
    min,
    max,
    step: 10 ** -question.decimals,
    "aria-label": "Your guess",
  });
  slider.value = guess ?? (min + max) / 2;
  slider.oninput = slider.onclick = () => {
    shown.textContent = guessInWords(question, +slider.value);
    slider.setAttribute("aria-valuetext", shown.textContent);
    choose(+slider.value);
  };
  const ends = [min, max].map((end) => el("span", {}, guessInWords(question, end)));
  return el("div.number", {}, shown, slider, el("div.ends.note", { "aria-hidden": true }, ends));
}

/** Say whether a guess is the right choice, or within a twentieth of the range of the truth. */
function isRight(question, guess) {
  const [min, max] = question.between ?? [0, 0];
  return guess !== null && Math.abs(guess - question.truth) <= (max - min) / 20;
}

function verdict(question, guess) {
  const side = (kind, heading, words) =>
    el(`div.${kind}`, {}, el("span.topic", {}, heading), el("strong", {}, words));
  const right = isRight(question, guess);
  const wordy = !question.between && question.choices.some((words) => words.length > 12);
  const yours = guess !== null && side("yours", "Your guess", guessInWords(question, guess));
  const exact = right && guessInWords(question, guess) === question.answer;
  const sides = exact
    ? side("truth", "You were right", question.answer)
    : [yours, side("truth", right ? "Close! The truth" : "The truth", question.answer)];
  return el(
    "div.verdict",
    {},
    el(wordy ? "div.sides.wordy" : "div.sides", {}, sides),
    el("p", {}, question.why),
  );
}

/** Return a frame round the cell that was guessed, or a line across the plot at the number. */
function guessMark(question, guess, area) {
  if (guess === null) return null;
  if (question.grid) {
    const cells = question.choices.map((_, index) => el(index === guess ? "div.guessed" : "div"));
    return overPlot(tiled(el("div.cells", {}, cells), question.grid), area);
  }
  if (!question.ruler) return null;
  const { axis, ends } = question.ruler;
  const share = (guess - ends[0]) / (ends[1] - ends[0]);
  if (share < 0 || share > 1) return null;
  const mark = el(`div.mark.${axis}`, {}, el("span", {}, "your guess"));
  mark.style[axis === "x" ? "left" : "bottom"] = percent(share);
  mark.classList.toggle("far", share > 0.7);
  return overPlot(el("div.plot", {}, mark), area);
}

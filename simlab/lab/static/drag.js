// Fitting by hand: lay a line on the points, or move one point and watch the fit follow.

/** The least squares line through points. This is the only statistics in the page. */
function leastSquares(x, y) {
  const sum = (term) => x.reduce((total, _, i) => total + term(i), 0);
  const [meanX, meanY] = [sum((i) => x[i]) / x.length, sum((i) => y[i]) / x.length];
  const slope = sum((i) => (x[i] - meanX) * (y[i] - meanY)) / sum((i) => (x[i] - meanX) ** 2);
  return { slope, intercept: meanY - slope * meanX };
}

const heightOf = (line, x) => line.intercept + line.slope * x;
const sumOfSquares = (line, x, y) => x.reduce((total, at, i) => total + (y[i] - heightOf(line, at)) ** 2, 0);

/** Write a number with the decimals that give `size` three digits. */
function toDigits(number, size = number) {
  const magnitude = Math.floor(Math.log10(Math.abs(size.toPrecision(3)) || 1));
  return written(number, clamp(2 - magnitude, 0, 6));
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  node.append(...children);
  return placed(node, attributes);
}

function placed(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

/** A drawing over a frame's bare axes. Each handle is a point {x, y} that pointer or keys move. */
function sketchpad({ area }, handles, words, upright, redraw) {
  const [width, height] = [600, 420];
  const box = {
    x: area.left * width,
    y: area.top * height,
    width: area.width * width,
    height: area.height * height,
  };
  const [spanX, spanY] = [area.x[1] - area.x[0], area.y[1] - area.y[0]];
  const across = (x) => box.x + ((x - area.x[0]) / spanX) * box.width;
  const up = (y) => box.y + ((area.y[1] - y) / spanY) * box.height;
  const title = svg("text", { x: 14, y: 30, class: "title" });
  const ink = svg("svg", { ...box, viewBox: Object.values(box).join(" ") }); // which clips to the plot
  const rings = handles.map((_, i) =>
    svg("circle", { r: 13, class: "handle", tabindex: 0, role: "slider", "aria-label": words[i] }),
  );
  const node = svg("svg", { viewBox: `0 0 ${width} ${height}`, class: "sketch" }, title, ink, ...rings);

  function move(handle, x, y) {
    Object.assign(handle, { x: upright ? handle.x : clamp(x, ...area.x), y: clamp(y, ...area.y) });
    redraw();
  }
  function pointed(event) {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(node.getScreenCTM().inverse());
    return [
      area.x[0] + ((at.x - box.x) / box.width) * spanX,
      area.y[1] - ((at.y - box.y) / box.height) * spanY,
    ];
  }
  node.onpointerdown = (event) => {
    const [x] = pointed(event);
    const held = handles.reduce((a, b) => (Math.abs(a.x - x) <= Math.abs(b.x - x) ? a : b));
    node.setPointerCapture(event.pointerId);
    node.onpointermove = (moved) => move(held, ...pointed(moved));
    node.onpointermove(event);
  };
  node.onpointerup = node.onpointercancel = () => (node.onpointermove = null);
  rings.forEach((ring, i) => {
    ring.onkeydown = (event) => {
      const by = { ArrowUp: [0, 1], ArrowDown: [0, -1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] }[event.key];
      if (!by) return;
      event.preventDefault();
      move(handles[i], handles[i].x + (by[0] * spanX) / 50, handles[i].y + (by[1] * spanY) / 100);
    };
  });

  return {
    node,
    dot: (x, y) => svg("circle", { cx: across(x), cy: up(y), r: 5, class: "dot" }),
    line: (line, kind) =>
      svg("line", {
        x1: across(area.x[0]),
        y1: up(heightOf(line, area.x[0])),
        x2: across(area.x[1]),
        y2: up(heightOf(line, area.x[1])),
        class: kind,
      }),
    square(x, y, line) {
      const side = Math.abs(up(y) - up(heightOf(line, x)));
      const above = y > heightOf(line, x);
      const leftward = line.slope > 0 ? above : !above; // away from the line
      return svg("rect", {
        x: across(x) - (leftward ? side : 0),
        y: up(Math.max(y, heightOf(line, x))),
        width: side,
        height: side,
        class: "square",
      });
    },
    show(heading, shapes) {
      title.textContent = heading;
      ink.replaceChildren(...shapes);
      rings.forEach((ring, i) =>
        placed(ring, {
          cx: across(handles[i].x),
          cy: up(handles[i].y),
          "aria-valuenow": handles[i].y.toPrecision(3),
        }),
      );
    },
  };
}

function dragLine(frame, say) {
  const [x, y] = frame.points;
  const [[low, high], best] = [frame.area.x, leastSquares(x, y)];
  const level = (frame.area.y[0] + frame.area.y[1]) / 2;
  const ends = [0.12, 0.88].map((share) => ({ x: low + share * (high - low), y: level }));
  const pad = sketchpad(frame, ends, ["Left end of your line", "Right end of your line"], true, redraw);
  const showBest = button("Show the best line", reveal);

  function redraw() {
    const [left, right] = ends;
    const own = leastSquares([left.x, right.x], [left.y, right.y]);
    const [yours, least] = [own, best].map((line) => sumOfSquares(line, x, y));
    const shapes = [
      ...x.map((at, i) => pad.square(at, y[i], own)),
      pad.line(own, "own"),
      ...x.map((at, i) => pad.dot(at, y[i])),
    ];
    const score = `Your squares add up to ${toDigits(yours, least)}`;
    if (!showBest.hidden) {
      pad.show(score, shapes);
      return say(
        "Drag either end of the line. Each square stands on one point's miss: " +
          "make their total area as small as you can.",
      );
    }
    pad.show(`${score}; the best, ${toDigits(least)}`, [...shapes, pad.line(best, "best")]);
    say(
      `The least squares line, in blue, has slope ${toDigits(best.slope)}, ` +
        `and yours ${toDigits(own.slope, best.slope)}. No line has a smaller total: try to beat it.`,
    );
  }
  function reveal() {
    if (showBest.hidden) return false;
    showBest.hidden = true;
    redraw();
    return true;
  }
  redraw();
  return { node: pad.node, button: showBest, reveal };
}

function dragPoint(frame, say) {
  const [x, y] = frame.points.map((values) => values.slice(0, -1));
  const point = { x: frame.points[0].at(-1), y: frame.points[1].at(-1) };
  const without = leastSquares(x, y);
  const pad = sketchpad(frame, [point], ["The point that you can move"], false, redraw);

  function redraw() {
    const fit = leastSquares([...x, point.x], [...y, point.y]);
    const [now, before] = [fit, without].map((line) => toDigits(line.slope, without.slope));
    pad.show(`Slope ${now} with your point, ${before} without`, [
      pad.line(without, "before"),
      pad.line(fit, "own"),
      ...x.map((at, i) => pad.dot(at, y[i])),
    ]);
    say(
      "Drag the ringed point, and the line follows. Where does it pull hardest? " +
        "The grey line is the fit without it.",
    );
  }
  redraw();
  return { node: pad.node };
}

const DRAGS = { line: dragLine, point: dragPoint };

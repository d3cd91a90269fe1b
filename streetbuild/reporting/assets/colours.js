// Colour scales that stay apart for colour-blind readers.

const NO_VALUE = "#e4e8ec";
const RAMP = [[250, 226, 110], [122, 200, 110], [40, 158, 140], [48, 100, 142], [62, 36, 110]];
const LOSS_RAMP = [[255, 243, 205], [253, 190, 100], [240, 115, 50], [195, 40, 45], [110, 0, 40]];
const PALETTE = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#c9bd1f", "#6b4c9a", "#7a4b2a", "#39424e"];
const STATUS_COLOURS = {
  seen: "#1f6fb2", occluded: "#e69f00", no_imagery: "#aab3bd", invalid_geometry: "#6b4c9a", failed: "#c3282d",
};

function along(ramp, share) {
  const place = Math.min(Math.max(share, 0), 0.9999) * (ramp.length - 1);
  const [from, to] = ramp.slice(Math.floor(place));
  return `rgb(${from.map((part, index) => Math.round(part + (to[index] - part) * (place % 1)))})`;
}

// The colour of a value, and the legend that explains it.
function scaleFor(field, column, imputed) {
  const values = column.filter((value) => value !== null);
  if (field.kind === "category") {
    const present = new Set(values);
    const order = [...new Set([...field.order, ...[...present].sort()])];
    const colour = (value) =>
      (field.name === "status" ? STATUS_COLOURS[value] : PALETTE[order.indexOf(value) % PALETTE.length]);
    const keys = order.filter((value) => present.has(value));
    return { colour, legend: keys.map((value) => html("span", {}, swatch(colour(value)), worded(field, value))) };
  }
  // The ramp leaves out the extremes, so that one tower does not make every house the same colour.
  // Guesses huddle round the middle, and may be most of the map, so they do not set it.
  values.sort((a, b) => a - b);
  const measured = column.filter((value, row) => value !== null && !imputed[row]).sort((a, b) => a - b);
  const basis = measured.length >= 10 ? measured : values;
  const trim = Math.floor(basis.length * 0.02);
  let [low, high] = [basis[trim], basis.at(-1 - trim)];
  if (low === high) [low, high] = [values[0], values.at(-1)];
  const ramp = field.kind === "money" ? LOSS_RAMP : RAMP;
  const gradient = `linear-gradient(90deg,${ramp.map((stop) => `rgb(${stop})`)})`;
  const colour = (value) => along(ramp, (value - low) / (high - low || 1));
  const key = low === high
    ? [swatch(colour(low)), worded(field, low)]
    : [(low > values[0] ? "≤ " : "") + worded(field, low), swatch(gradient, "ramp"),
      (high < values.at(-1) ? "≥ " : "") + worded(field, high)];
  return { colour, legend: [html("span", {}, key)] };
}

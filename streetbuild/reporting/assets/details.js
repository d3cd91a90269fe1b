// The panel beside the map: one building's facade and values, or one block's.

const FACADE = { width: 436, labels: 128, tallest: 350, labelGap: 16 };
const LINES = [
  { name: "height_m", label: "Roof top", colour: "#ff7a1a", ink: "#b3500e" },
  { name: "eave_height_m", label: "Eave", colour: "#ffd400", ink: "#806a00" },
  { name: "first_floor_height_m", label: "First floor", colour: "#ff3d9a", ink: "#c2186b" },
  { name: null, label: "Ground", colour: "#19d3e6", ink: "#087884" },
];
const UNSEEN = {
  occluded: "Cameras passed, but none had a clear view of it.",
  no_imagery: "No image shows it.",
  invalid_geometry: "Its footprint is unusable: see the skipped inputs.",
  failed: "Its block failed: see the skipped inputs.",
};
const secondLook = new Map(data.second_look);
const facadeOf = (id) => (Object.hasOwn(data.facades, id) ? data.facades[id] : null);

function facadeFigure(facade, row) {
  const [sourceWidth, sourceHeight] = facade.size_px;
  const scale = Math.min((FACADE.width - FACADE.labels) / sourceWidth, FACADE.tallest / sourceHeight);
  const [width, height] = [sourceWidth * scale, sourceHeight * scale];
  const yOf = (metres) => Math.min(Math.max((facade.ground_row - metres * facade.pixels_per_m) * scale, 0), height);
  const value = (line, part = "") => (line.name ? valueIn(data.buildings, line.name + part, row) : part ? null : 0);
  const lines = LINES.filter((line) => value(line) !== null).sort((a, b) => value(b) - value(a));

  let labelY = 8 - FACADE.labelGap;
  const marks = lines.map((line) => {
    const y = yOf(value(line));
    const [top, bottom] = [yOf(value(line, "_high") ?? value(line)), yOf(value(line, "_low") ?? value(line))];
    const imputed = value(line, "_source") === "imputed";
    const across = { x1: 0, x2: width, y1: y, y2: y, "stroke-dasharray": imputed ? "5 5" : "none" };
    labelY = Math.max(y, labelY + FACADE.labelGap);
    return svg("g", { "data-line": line.label },
      !imputed && svg("rect", { y: top, width, height: bottom - top, fill: line.colour, opacity: 0.16 }),
      svg("line", { ...across, stroke: "#0008", "stroke-width": 3 }),
      svg("line", { ...across, stroke: line.colour, "stroke-width": 1.6 }),
      svg("path", { d: `M${width} ${y}L${width + 9} ${labelY}`, stroke: line.ink }),
      svg("text", { x: width + 12, y: labelY + 4, fill: line.ink },
        line.label, line.name && ` ${worded(fields.get(line.name), value(line))}`));
  });
  const ends = [facade.margin_px * scale, width - facade.margin_px * scale].map((x) =>
    svg("path", { d: `M${x} 0V${height}`, stroke: "#fff", opacity: 0.75, "stroke-dasharray": "2 4" }));
  const left = (FACADE.width - FACADE.labels - width) / 2;
  const viewBox = `${-left} 0 ${FACADE.width} ${Math.max(height, labelY + 8)}`;
  const credit = facade.credit ? ` ${facade.credit}.` : "";
  return html("figure", {},
    svg("svg", { class: "facade", viewBox, role: "img", "aria-label": "The facade, with its heights drawn on" },
      svg("image", { href: facade.picture, width, height }), ends, marks),
    html("figcaption", {},
      `Squared to the wall, from ${facade.distance_m} m at ${facade.angle_deg}°. A ridge behind the wall looks lower `,
      `than its line. Dashed lines are imputed.${credit}`));
}

function doubtOf(layer, field, row) {
  const [low, high, confidence, depth] = ["_low", "_high", "_confidence", "_depth_m"]
    .map((part) => valueIn(layer, field.name + part, row));
  if (low !== null && high !== null && low !== high) return `${bare(field, low)} to ${bare(field, high)}`;
  if (depth !== null) return depth > 0 ? `${depth.toFixed(1)} m of water` : "dry";
  return confidence === null ? "" : `${percent(confidence)} sure`;
}

function valueRows(layer, row, leftOut) {
  const shown = data.fields.filter(({ name }) => valueIn(layer, name, row) !== null && !leftOut.includes(name));
  return shown.map((field) => {
    const source = valueIn(layer, `${field.name}_source`, row);
    return [
      html("span", { title: field.meaning }, field.label),
      worded(field, valueIn(layer, field.name, row)),
      doubtOf(layer, field, row),
      source && html("span", {}, swatch(`var(--${SOURCES.includes(source) ? source : "all"})`, "round"), ` ${source}`),
    ];
  });
}

function buildingDetails(row) {
  const layer = data.buildings;
  const id = layer.ids[row];
  const [status, views, datum, noLoss] = ["status", "n_views", "datum", "reason"].map((name) => valueIn(layer, name, row));
  const facade = facadeOf(id);
  const ambiguous = valueIn(layer, "position_ambiguous", row) && "its images fit more than one place along the street";
  const doubt = secondLook.get(id) ?? ambiguous;
  const leftOut = `This report holds at most ${counted(data.limits.pictures, "facade")}, and not this one.`;
  const rows = valueRows(layer, row, ["status", "n_views"]);
  return [
    html("div", {}, html("h2", {}, id), note(UNSEEN[status] ?? `Measured in ${counted(views ?? 0, "image")}.`)),
    doubt && html("p", { class: "warning" }, sentence(doubt)),
    facade?.picture ? facadeFigure(facade, row) : (facade || status === "seen") && note(facade?.missing ?? leftOut),
    rows.length > 0 && table(["", "Value", "90% interval", "Source"], rows),
    datum && note(`Elevations are above ${datum}.`),
    noLoss && note(`No annual loss: ${noLoss}.`),
  ];
}

function blockDetails(row) {
  const [west, south, east, north] = boxOf(data.blocks.rings[row].flat());
  const lon = (x) => (((x + data.plane.origin_x) / EARTH_RADIUS_M) * 180) / Math.PI;
  const lat = (y) => (Math.atan(Math.sinh((y + data.plane.origin_y) / EARTH_RADIUS_M)) * 180) / Math.PI;
  const area = [lon(west), lat(south), lon(east), lat(north)].map((degrees) => degrees.toFixed(5));
  return [
    html("h2", {}, `Block ${data.blocks.ids[row]}`),
    note(`With over ${counted(data.limits.buildings, "building")}, the map shows street blocks: the mean of each ` +
      "number, the commonest of each category, and the sum of the losses."),
    table(["", "Value"], valueRows(data.blocks, row, []).map((cells) => cells.slice(0, 2))),
    note(`To see its buildings, make a report with --area ${area}`),
  ];
}

// The headline, and the cards below the map.

const SOURCES = ["imagery", "known", "imputed"];
const STACKED = [...SOURCES, "all"];
const buildingCount = sum(Object.values(data.statuses));
const totalOf = (counts) => sum(Object.values(counts));

const card = (id, title, wide, ...content) =>
  html("section", { id, class: wide ? "card wide" : "card" }, html("h2", {}, title), ...content);
const scrolling = (content) => html("div", { class: "scroll" }, content);
const sourceKeys = () =>
  html("p", { class: "keys" }, SOURCES.map((source) => html("span", {}, swatch(`var(--${source})`), ` ${source}`)));

function headline() {
  const figure = (label, value) => html("div", {}, html("dt", {}, label), html("dd", {}, value));
  const seen = data.statuses.seen ?? 0;
  const loss = data.annual_loss;
  return [
    figure("Buildings", count(buildingCount)),
    figure("Seen in imagery", `${count(seen)} (${percent(seen / buildingCount)})`),
    figure("Images", count(data.alignment.images)),
    figure("Skipped inputs", count(data.skipped.count)),
    loss && figure(`Annual flood loss (${short(loss[1])} to ${short(loss[2])})`, short(loss[0])),
  ];
}

// Each row is a label, its [colour, count] parts, and the text at its end.
function bars(rows, whole) {
  const part = ([colour, number]) => html("i", { style: `background:${colour};width:${(100 * number) / whole}%` });
  return html("div", { class: "bars" }, rows.flatMap(([label, parts, end]) =>
    [html("span", {}, label), html("span", { class: "stack" }, parts.map(part)), html("span", {}, end)]));
}
const bySource = (counts) => STACKED.map((source) => [`var(--${source})`, counts[source] ?? 0]);

function histogram({ field: name, bins, step, open_ended: openEnded }) {
  const field = fields.get(name);
  const most = Math.max(...bins.map(([, counts]) => totalOf(counts)));
  const title = html("h3", {}, field.label, field.kind === "length" && " (m)");
  if (field.kind === "category") {
    const rows = bins.map(([value, counts]) => [worded(field, value), bySource(counts), count(totalOf(counts))]);
    return html("div", {}, title, bars(rows, most));
  }
  const [left, width, base] = [30, Math.min(260 / bins.length, 40), 96];
  const whole = field.kind === "count" && step === 1;
  const marks = bins.map(([start, counts], index) => {
    const x = left + index * width;
    const open = openEnded && index === bins.length - 1;
    let y = base;
    const parts = bySource(counts).map(([colour, number]) => {
      const height = (88 * number) / most;
      return svg("rect", { x: x + 0.5, y: (y -= height), width: width - 1, height, style: `fill:${colour}` });
    });
    const range = open ? " and over" : whole ? "" : ` to ${short(start + step)}`;
    const labelled = index % Math.ceil(bins.length / 7) === 0;
    return svg("g", {}, svg("title", {}, `${short(start)}${range}: ${count(totalOf(counts))}`), parts,
      labelled && svg("text", { x: whole ? x + width / 2 : x, y: base + 13, "text-anchor": "middle" }, short(start)),
      open && svg("text", { x: x + width / 2, y: y - 2, "text-anchor": "middle" }, "+"));
  });
  return html("div", {}, title, svg("svg", { class: "histogram", viewBox: "0 0 300 114" }, marks,
    svg("path", { d: `M${left} ${base}h${width * bins.length}M${left - 3} 8h3`, stroke: "#8a949f" }),
    svg("text", { x: left - 5, y: 12, "text-anchor": "end" }, short(most))));
}

function coverageCard() {
  const status = fields.get("status");
  const statuses = status.order.filter((name) => data.statuses[name]).map((name) =>
    [worded(status, name), [[STATUS_COLOURS[name], data.statuses[name]]], count(data.statuses[name])]);
  const sources = Object.entries(data.sources).filter(([, counts]) => totalOf(counts)).map(([name, counts]) =>
    [fields.get(name).label, bySource(counts), `${percent((counts.imagery ?? 0) / buildingCount)} from imagery`]);
  const checks = Object.entries(data.against_known).map(([name, { n, mae_m: error, accuracy }]) => [
    fields.get(name)?.label ?? name,
    count(n),
    error === undefined ? `${percent(accuracy)} right` : `off by ${error.toFixed(2)} m on average`,
  ]);
  return card("coverage", "Coverage", false, bars(statuses, buildingCount),
    sources.length > 0 && [html("h3", {}, "Where the values come from"), bars(sources, buildingCount), sourceKeys()],
    checks.length > 0 && table(["Imagery against known values", "Buildings", "Result"], checks));
}

// Imputed values would often dwarf the measured ones, so they are shown on request.
function distributionsCard() {
  const charts = html("div", { class: "charts" });
  const withoutImputed = (chart) => {
    const bins = chart.bins.map(([start, counts]) => [start, { ...counts, imputed: 0 }]);
    return { ...chart, bins: chart.step === null ? bins.filter(([, counts]) => totalOf(counts)) : bins };
  };
  const draw = (all) => charts.replaceChildren(...data.histograms
    .map((chart) => (all ? chart : withoutImputed(chart)))
    .filter((chart) => chart.bins.some(([, counts]) => totalOf(counts)))
    .map(histogram));
  const include = html("input", { type: "checkbox", change: () => draw(include.checked) });
  include.checked = !data.statuses.seen;
  draw(include.checked);
  return card("distributions", "Buildings by value", true,
    html("p", {}, html("label", {}, include, " Include imputed values")), charts, sourceKeys());
}

function secondLookCard(onChoose) {
  const rows = data.second_look.map(([id, why]) =>
    [html("button", { class: "link", click: () => onChoose(id) }, id), sentence(why)]);
  return card("second-look", "Worth a second look", false,
    rows.length ? scrolling(table(["Building", "Why"], rows)) : note("No measurement looks doubtful."));
}

function alignmentCard() {
  const { images, ambiguous, median_m: median, histogram: chart } = data.alignment;
  if (!images) return card("alignment", "Cameras", false, note("This run had no imagery."));
  return card("alignment", "Cameras", false,
    html("p", {}, `Alignment moved ${counted(images, "camera")} by a median of ${(median ?? 0).toFixed(1)} m.`,
      ambiguous > 0 && ` For ${count(ambiguous)} of them, another position fits nearly as well.`),
    chart && histogram(chart), data.cameras === null && note("There are too many to draw on the map."));
}

function skippedCard() {
  const { count: total, listed } = data.skipped;
  return card("skipped", "Skipped inputs", false,
    total ? scrolling(table(["Item", "Reason"], listed)) : note("Nothing was skipped."),
    total > listed.length && note(`The first ${count(listed.length)} of ${count(total)}. The run's errors/ folder has all.`));
}

function creditsCard() {
  const rows = [
    ...data.map_credits.map((credit) => [credit, "maps"]),
    ...data.image_credits.map(([credit, images]) => [credit, counted(images, "image")]),
  ];
  return card("credits", "Credits", true,
    rows.length ? scrolling(table(["Source", "Used for"], rows)) : note("The inputs named no source."),
    data.more_credits > 0 && note(`And ${count(data.more_credits)} more, in the credit column of the run's cameras/.`));
}

function sections(onChoose) {
  return [
    secondLookCard(onChoose),
    coverageCard(),
    data.histograms.length > 0 && distributionsCard(),
    data.loss_notes.length > 0 && card("loss-notes", "About the losses", true, data.loss_notes.map((text) => html("p", {}, text))),
    alignmentCard(),
    skippedCard(),
    creditsCard(),
  ];
}

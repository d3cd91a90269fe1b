// A map on a canvas: drag to pan, scroll to zoom, click to choose.

const EARTH_RADIUS_M = 6378137;
const CAMERA_COLOURS = { before: "#8a949f", after: "#d6246e" };
const TOWN_SPAN = 3000;

function boxOf(points) {
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  for (let at = 0; at < points.length; at++) {
    box[at % 2] = Math.min(box[at % 2], points[at]);
    box[2 + (at % 2)] = Math.max(box[2 + (at % 2)], points[at]);
  }
  return box;
}
const middleOf = (box) => [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
const isEmpty = (box) => box[0] > box[2];

function encloses(rings, x, y) {
  let inside = false;
  for (const ring of rings) {
    for (let at = 0, last = ring.length - 2; at < ring.length; last = at, at += 2) {
      const [x1, y1, x2, y2] = [ring[at], ring[at + 1], ring[last], ring[last + 1]];
      if (y1 > y !== y2 > y && x < x1 + ((y - y1) * (x2 - x1)) / (y2 - y1)) inside = !inside;
    }
  }
  return inside;
}

class StreetMap {
  constructor(layer, onChoose) {
    this.layer = layer;
    this.boxes = layer.rings.map((rings) => boxOf(rings.flat()));
    this.canvas = byId("map");
    this.pen = this.canvas.getContext("2d");
    this.hatch = this.hatchPattern();
    this.view = { x: 0, y: 0, zoom: 1 };
    this.chosen = null; // { rings, camera }
    this.listen(onChoose);
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  hatchPattern() {
    const pen = html("canvas", { width: 5, height: 5 }).getContext("2d");
    pen.fillStyle = "#ffffffb8";
    pen.fillRect(0, 0, 5, 5);
    for (let step = 0; step < 5; step++) pen.clearRect(step, 4 - step, 1, 1);
    return this.pen.createPattern(pen.canvas, "repeat");
  }

  colourBy(field) {
    const column = this.layer.columns[field.name];
    this.field = field;
    this.imputed = column.map((_, row) => valueIn(this.layer, `${field.name}_source`, row) === "imputed");
    const scale = scaleFor(field, column, this.imputed);
    this.colours = column.map((value) => (value === null ? NO_VALUE : scale.colour(value)));
    const key = (shown, ...content) => (shown ? [html("span", {}, ...content)] : []);
    const cameras = data.cameras !== null;
    byId("legend").replaceChildren(
      ...scale.legend,
      ...key(this.imputed.includes(true), swatch("repeating-linear-gradient(135deg,#5b6775 0 1px,#dde2e8 1px 4px)"), "imputed"),
      ...key(column.includes(null), swatch(NO_VALUE), "no value"),
      ...key(cameras, swatch(`#fff;border:1.5px solid ${CAMERA_COLOURS.before}`, "round"), "camera as given"),
      ...key(cameras, swatch(CAMERA_COLOURS.after, "round"), "aligned"));
    this.draw();
  }

  fit(boxes) {
    const box = boxOf(boxes.filter((each) => !isEmpty(each)).flat());
    if (isEmpty(box)) return;
    const [x, y] = middleOf(box);
    const { clientWidth, clientHeight } = this.canvas;
    this.view = { x, y, zoom: 0.9 * Math.min(clientWidth / (box[2] - box[0] + 20), clientHeight / (box[3] - box[1] + 20)) };
    this.draw();
  }

  // Open on what imagery covers. If that is scattered over several towns, open on the one around `row`.
  fitCovered(row) {
    const seen = this.boxes.filter((_, each) => valueIn(this.layer, "status", each) === "seen");
    if (!seen.length) return this.fit(this.boxes);
    const near = (box) => Math.hypot(box[0] - this.boxes[row][0], box[1] - this.boxes[row][1]);
    const cameras = (data.cameras?.after ?? []).map((place) => [...place, ...place]);
    const all = [...seen, ...cameras];
    this.fit(all.some((box) => near(box) > TOWN_SPAN) ? all.filter((box) => near(box) < TOWN_SPAN / 5) : all);
  }

  goTo(rings) {
    if (!rings.length) return;
    const box = boxOf(rings.flat());
    const span = Math.max(box[2] - box[0], box[3] - box[1], 40) * 4;
    [this.view.x, this.view.y] = middleOf(box);
    this.view.zoom = Math.max(this.view.zoom, this.canvas.clientHeight / span);
    this.draw();
  }

  zoom(factor, about = [this.view.x, this.view.y]) {
    const { x, y, zoom } = this.view;
    const next = Math.min(Math.max(zoom * factor, 1e-5), 80);
    this.view = { x: about[0] + ((x - about[0]) * zoom) / next, y: about[1] + ((y - about[1]) * zoom) / next, zoom: next };
    this.draw();
  }

  toScreen(x, y) {
    return [this.width / 2 + (x - this.view.x) * this.view.zoom, this.height / 2 - (y - this.view.y) * this.view.zoom];
  }

  toMap({ offsetX, offsetY }) {
    const { x, y, zoom } = this.view;
    return [x + (offsetX - this.width / 2) / zoom, y - (offsetY - this.height / 2) / zoom];
  }

  rowAt([x, y]) {
    const slack = 3 / this.view.zoom;
    return this.boxes.findLastIndex((box, row) =>
      x > box[0] - slack && x < box[2] + slack && y > box[1] - slack && y < box[3] + slack &&
      (this.isDot(box) || encloses(this.layer.rings[row], x, y)));
  }

  isDot(box) {
    return Math.max(box[2] - box[0], box[3] - box[1]) * this.view.zoom < 3;
  }

  tipAt(place) {
    const { cameras } = data;
    const isHere = (camera) => Math.hypot(camera[0] - place[0], camera[1] - place[1]) * this.view.zoom < 5;
    const camera = this.showsCameras() ? cameras.after.findIndex(isHere) : -1;
    if (camera >= 0) {
      const [moved, turned] = [cameras.moved_m[camera] ?? 0, cameras.turned_deg[camera] ?? 0];
      const doubt = cameras.position_ambiguous[camera] ? "\nanother position fits nearly as well" : "";
      return `${cameras.ids[camera]}\nmoved ${moved.toFixed(1)} m, turned ${turned.toFixed(1)}°${doubt}`;
    }
    const row = this.rowAt(place);
    return row < 0 ? "" : `${this.layer.ids[row]}\n${worded(this.field, valueIn(this.layer, this.field.name, row))}`;
  }

  showsCameras() {
    return data.cameras !== null && byId("show-cameras").checked;
  }

  listen(onChoose) {
    const tip = byId("tip");
    let grip = null;
    fill(this.canvas, {
      pointerdown: (event) => {
        grip = { place: this.toMap(event), screen: [event.offsetX, event.offsetY], dragged: false };
        this.canvas.setPointerCapture(event.pointerId);
      },
      pointermove: (event) => {
        const place = this.toMap(event);
        tip.textContent = grip ? "" : this.tipAt(place);
        tip.hidden = !tip.textContent;
        tip.style.left = `${Math.min(event.offsetX + 14, this.width - tip.offsetWidth)}px`;
        tip.style.top = `${Math.min(event.offsetY + 14, this.height - tip.offsetHeight)}px`;
        this.canvas.style.cursor = tip.hidden ? "" : "pointer";
        if (!grip) return;
        grip.dragged ||= Math.hypot(event.offsetX - grip.screen[0], event.offsetY - grip.screen[1]) > 4;
        if (!grip.dragged) return;
        this.view.x += grip.place[0] - place[0];
        this.view.y += grip.place[1] - place[1];
        this.draw();
      },
      pointerup: (event) => {
        const row = grip && !grip.dragged ? this.rowAt(this.toMap(event)) : -1;
        grip = null;
        if (row >= 0) onChoose(row);
      },
      pointercancel: () => { grip = null; },
      pointerleave: () => { tip.hidden = true; },
      wheel: (event) => {
        event.preventDefault();
        this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002)), this.toMap(event));
      },
    }, []);
  }

  trace(rings) {
    this.pen.beginPath();
    for (const ring of rings) {
      for (let at = 0; at < ring.length; at += 2) this.pen[at ? "lineTo" : "moveTo"](...this.toScreen(ring[at], ring[at + 1]));
      this.pen.closePath();
    }
  }

  draw() {
    const { canvas, pen } = this;
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [this.width * devicePixelRatio, this.height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.lineJoin = "round";
    pen.strokeStyle = "#1d273366";
    pen.lineWidth = 0.6;
    this.boxes.forEach((box, row) => {
      const [[left, bottom], [right, top]] = [this.toScreen(box[0], box[1]), this.toScreen(box[2], box[3])];
      if (isEmpty(box) || right < 0 || left > this.width || bottom < 0 || top > this.height) return;
      pen.fillStyle = this.colours[row];
      if (this.isDot(box)) return pen.fillRect(left - 1, top - 1, 3, 3);
      this.trace(this.layer.rings[row]);
      pen.fill("evenodd");
      pen.fillStyle = this.hatch;
      if (this.imputed[row]) pen.fill("evenodd");
      pen.stroke();
    });
    if (this.showsCameras()) this.drawCameras();
    if (this.chosen) this.drawChosen();
    this.drawScale();
  }

  line(from, to) {
    this.trace([[...from, ...to]]);
    this.pen.stroke();
  }

  drawCameras() {
    const { pen } = this;
    const radius = Math.min(Math.max(this.view.zoom * 1.3, 1.2), 4);
    const dot = (place, colour) => {
      pen.beginPath();
      pen.arc(...this.toScreen(...place), radius, 0, 2 * Math.PI);
      pen.fillStyle = colour;
      pen.fill();
    };
    pen.strokeStyle = CAMERA_COLOURS.before;
    pen.lineWidth = 1.2;
    data.cameras.before.forEach((before, camera) => {
      this.line(before, data.cameras.after[camera]);
      dot(before, "#fff");
      pen.stroke();
    });
    data.cameras.after.forEach((after) => dot(after, CAMERA_COLOURS.after));
  }

  drawChosen() {
    const { pen, chosen: { rings, camera } } = this;
    this.trace(rings);
    for (const [colour, width] of [["#fff", 5], ["#1d2733", 2.5]]) {
      [pen.strokeStyle, pen.lineWidth] = [colour, width];
      pen.stroke();
    }
    if (camera && rings.length && this.showsCameras()) {
      pen.lineWidth = 1;
      this.line(camera, middleOf(boxOf(rings.flat())));
    }
  }

  drawScale() {
    const metresPerPixel = 1 / Math.cosh((this.view.y + data.plane.origin_y) / EARTH_RADIUS_M) / this.view.zoom;
    const metres = roundDown(120 * metresPerPixel);
    byId("scale").style.width = `${metres / metresPerPixel}px`;
    byId("scale").textContent = metres < 1000 ? `${count(metres)} m` : `${count(metres / 1000)} km`;
  }
}

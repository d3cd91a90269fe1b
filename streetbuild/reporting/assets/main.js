// Joining the parts.

const drawn = data.blocks ?? data.buildings;
const map = new StreetMap(drawn, (row) => choose(drawn, row));

function choose(layer, row) {
  const isBuilding = layer === data.buildings;
  const camera = isBuilding ? data.cameras?.ids.indexOf(facadeOf(layer.ids[row])?.image_id) : -1;
  byId("details").replaceChildren();
  fill(byId("details"), {}, isBuilding ? buildingDetails(row) : blockDetails(row)).scrollTop = 0;
  map.chosen = { rings: layer.rings[row], camera: data.cameras?.after[camera] };
  map.draw();
}

function findBuilding(id) {
  const layer = [data.buildings, drawn].find((each) => each.ids.includes(id));
  if (!layer) return byId("details").replaceChildren(note(`Nothing in this report has the id ${id}.`));
  choose(layer, layer.ids.indexOf(id));
  map.goTo(map.chosen.rings);
  byId("explorer").scrollIntoView({ block: "nearest" });
}

// The page opens on the building that it can say most about.
function firstRow() {
  const merit = (row) => {
    const measured = Object.keys(data.sources).filter((name) => valueIn(drawn, `${name}_source`, row) === "imagery");
    const facade = facadeOf(drawn.ids[row]);
    return (drawn.rings[row].length ? 0 : -1000) + (facade?.picture ? 100 - facade.angle_deg / 30 - facade.distance_m / 15 : 0) + measured.length +
      Math.min(valueIn(drawn, "n_views", row) ?? 0, 5) / 5 - secondLook.has(drawn.ids[row]);
  };
  return drawn.ids.reduce((best, _, row) => (merit(row) > merit(best) ? row : best), 0);
}

const colourable = data.fields.filter((field) => drawn.columns[field.name]);
fill(byId("headline"), {}, headline());
fill(byId("sections"), {}, sections(findBuilding));
fill(byId("colour-by"), { change: (event) => map.colourBy(fields.get(event.target.value)) },
  colourable.map((field) => html("option", { value: field.name }, field.label)));
fill(byId("find"), { change: (event) => event.target.value.trim() && findBuilding(event.target.value.trim()) }, []);
fill(byId("show-cameras"), { change: () => map.draw() }, []);
fill(byId("zoom-in"), { click: () => map.zoom(1.6) }, []);
fill(byId("zoom-out"), { click: () => map.zoom(1 / 1.6) }, []);
fill(byId("zoom-all"), { click: () => map.fit(map.boxes) }, []);
byId("unfinished").hidden = data.finished;
byId("cameras-switch").hidden = data.cameras === null;

if (colourable.length) {
  map.colourBy(colourable[0]);
  const row = firstRow();
  choose(drawn, row);
  map.fitCovered(row);
}

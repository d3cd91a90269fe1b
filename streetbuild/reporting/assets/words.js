"use strict";
// The data, and its values as words. Text enters the page only as text nodes, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const fields = new Map(data.fields.map((field) => [field.name, field]));
const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child !== null && child !== undefined && child !== false));
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const note = (text) => html("p", { class: "note" }, text);
const swatch = (background, kind = "") => html("i", { class: `swatch ${kind}`, style: `background:${background}` });

function table(headings, rows) {
  return html("table", {},
    html("thead", {}, html("tr", {}, headings.map((heading) => html("th", {}, heading)))),
    html("tbody", {}, rows.map((cells) => html("tr", {}, cells.map((cell) => html("td", {}, cell))))));
}

const valueIn = (layer, name, row) => layer.columns[name]?.[row] ?? null;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const count = (number) => number.toLocaleString("en", { maximumFractionDigits: 1 });
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(100 * share)}%`;
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
const short = (number) => number.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });

function bare(field, value) {
  if (field.kind === "category") return value.replaceAll("_", " ");
  if (field.kind === "length") return value.toFixed(field.name.startsWith("first_floor") ? 2 : 1);
  if (field.name === "seen_share") return percent(value);
  return field.kind === "ratio" ? value.toFixed(2) : count(field.kind === "money" ? Math.round(value) : value);
}

function worded(field, value) {
  if (value === null) return "no value";
  return bare(field, value) + (field.kind === "length" ? " m" : "");
}

function roundDown(number) {
  const decade = 10 ** Math.floor(Math.log10(number));
  return [5, 2, 1].find((factor) => factor * decade <= number * 1.000001) * decade;
}

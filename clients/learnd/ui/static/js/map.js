// Draws a folder as tiles: each as large as its code, and coloured by the findings that cite it.

import { address } from "./address.js";
import { fill, h } from "./dom.js";
import { bytes, count, number } from "./format.js";

const GAP = 3;
const LETTER_WIDTH = 7;
const HEADING = 24;
// In pixels. A smaller folder is one tile, and a smaller tile has no label.
const ROOM_FOR_PARTS = { width: 90, height: 70 };
const ROOM_FOR_NAME = { width: 46, height: 24 };
const ROOM_FOR_COUNTS = { width: 74, height: 56 };
// In square pixels.
const SMALLEST_TILE = 320;

// A file leads to its findings, a folder to its own map, and the rest of one to its whole table.
export function areaAddress({ kind, path }) {
  if (kind === "file" || kind === "missing") return address("/findings", { folder: path });
  return address("/", { folder: path, rows: kind === "rest" && "all" });
}

export function areaName(area, parent) {
  if (area.kind === "rest") return count(area.files, "other file");
  const name = area.path.slice(parent.path ? parent.path.length + 1 : 0);
  return { folder: `${name}/`, missing: `${name} (gone)` }[area.kind] ?? name;
}

// How much of an area is current and held, for a style to paint.
export function shares({ size, current_size = 0, held_size = 0 }) {
  const share = (part) => `${(100 * part) / size}%`;
  return { "--current-share": share(current_size), "--held-share": share(held_size) };
}

// The table under the map has the same links, for a keyboard or a screen reader.
export function treeMap(area) {
  const map = h(".map", { "aria-hidden": "true" });
  const draw = ([{ contentRect: room }]) => fill(map, room.width > 0 && tiles(area, room));
  new ResizeObserver(draw).observe(map);
  return map;
}

function tiles(folder, { x, y, width, height }) {
  const parts = withSpecksJoined(folder, (SMALLEST_TILE * folder.size) / (width * height));
  const sizes = parts.map((part) => part.size);
  // Each tile gives up a gap on two sides, which the last ones do not need.
  const boxes = squarify(sizes, { x, y, width: width + GAP, height: height + GAP });
  return parts.map((part, index) => tile(part, folder, withoutGap(boxes[index])));
}

function tile(area, parent, box) {
  const { kind, size, current, held } = area;
  const { x, y, width, height } = box;
  if (width < 1 || height < 1) return null;
  const fits = (room) => width >= room.width && height >= room.height;
  const name = areaName(area, parent);
  const counts = [current && `${number(current)} current`, held && `${number(held)} held`];
  const place = { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` };
  const link = {
    href: areaAddress(area),
    title: [name, bytes(size), ...counts].filter(Boolean).join("\n"),
    tabindex: -1,
    style: { ...place, ...shares(area) },
  };
  if (area.parts && fits(ROOM_FOR_PARTS)) {
    const room = { width: width - 2 * GAP, height: height - HEADING - GAP };
    const inner = tiles(area, { x: x + GAP, y: y + HEADING, ...room });
    return [h("a.group.one-line", link, h("b", name)), inner];
  }
  // Where a name will be cut, its extension is the part to lose.
  const fitted = name.length * LETTER_WIDTH + 11 > width ? name.replace(/(?<=.)\.\w+$/, "") : name;
  const span = (text) => text && h("span", text);
  return h(
    `a.tile.${kind}`,
    link,
    fits(ROOM_FOR_NAME) && h(".label.one-line", h("b", fitted)),
    fits(ROOM_FOR_COUNTS) && h(".label.row.wrap", counts.map(span)),
  );
}

// The parts of a folder, largest first, with those smaller than `least` taken together.
function withSpecksJoined(folder, least) {
  let parts = folder.parts.filter((part) => part.size);
  const isSpeck = (part) => part.size < least || part.kind === "rest";
  const specks = parts.filter(isSpeck);
  if (specks.length > 1) {
    const rest = { kind: "rest", path: folder.path };
    for (const name of ["size", "files", "current_size", "held_size"]) {
      rest[name] = sum(specks.map((part) => part[name] ?? 0));
    }
    parts = [...parts.filter((part) => !isSpeck(part)), rest];
  }
  return parts.sort((one, other) => other.size - one.size);
}

// On whole pixels, so that every gap is as wide as the next.
function withoutGap({ x, y, width, height }) {
  const [left, top, right, bottom] = [x, y, x + width, y + height].map(Math.round);
  return { x: left, y: top, width: right - left - GAP, height: bottom - top - GAP };
}

// Divides a box among sizes, which are largest first, in pieces as near to square as can be.
// After Bruls, Huizing and van Wijk, "Squarified Treemaps" (2000).
function squarify(sizes, { x, y, width, height }) {
  if (!sizes.length) return [];
  const turned = (box) => ({ x: box.y, y: box.x, width: box.height, height: box.width });
  if (width < height) return squarify(sizes, turned({ x, y, width, height })).map(turned);
  // The first few stand in a column at the left. It takes one more while that makes them squarer.
  const total = sum(sizes);
  const column = (length) => {
    const taken = sum(sizes.slice(0, length));
    const across = (width * taken) / total;
    const heights = sizes.slice(0, length).map((size) => (height * size) / taken);
    return { across, heights, ratio: Math.max(heights[0] / across, across / heights.at(-1)) };
  };
  let length = 1;
  while (length < sizes.length && column(length + 1).ratio <= column(length).ratio) length++;
  const { across, heights } = column(length);
  const box = (each, index) => ({
    x,
    y: y + sum(heights.slice(0, index)),
    width: across,
    height: each,
  });
  const free = { x: x + across, y, width: width - across, height };
  return [...heights.map(box), ...squarify(sizes.slice(length), free)];
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

// Draws a folder as tiles: each as large as its code, and coloured by the findings that cite it.

import { address } from "./address.js";
import { fill, h, style } from "./dom.js";
import { bytes, count, number } from "./format.js";
import { squarify } from "./squarify.js";

const GAP = 3;
const LETTER_WIDTH = 6.6;
const HEADING = 24;
const FOLDER_PADDING = 3;
// In pixels. A smaller folder is one tile, and a smaller tile has no label.
const ROOM_FOR_PARTS = { width: 90, height: 70 };
const ROOM_FOR_NAME = { width: 46, height: 24 };
const ROOM_FOR_COUNTS = { width: 74, height: 44 };
const ROOM_FOR_TWO_COUNTS = { width: 74, height: 58 };
const ONE_LINE_OF_COUNTS = 140;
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
  const share = (part) => `${size ? (100 * part) / size : 0}%`;
  return { "--current-share": share(current_size), "--held-share": share(held_size) };
}

export class TreeMap {
  #area = null;
  #drawnFor = "";
  #tiles = h(".tiles");
  #tip = h(".tip", { hidden: true });
  // The table under the map has the same links, for a keyboard or a screen reader.
  element = h(
    ".map",
    { "aria-hidden": "true", onpointerleave: () => (this.#tip.hidden = true) },
    this.#tiles,
    this.#tip,
  );

  constructor() {
    new ResizeObserver(() => this.#drawnFor !== this.#room() && this.#draw()).observe(this.#tiles);
  }

  set area(area) {
    this.#area = area;
    this.#draw();
  }

  #room() {
    return `${this.#tiles.clientWidth}×${this.#tiles.clientHeight}`;
  }

  #draw() {
    this.#drawnFor = this.#room();
    const { clientWidth: width, clientHeight: height } = this.#tiles;
    this.#tip.hidden = true;
    if (this.#area && width)
      fill(this.#tiles, this.#parts(this.#area, { x: 0, y: 0, width, height }));
  }

  #parts(parent, room) {
    const parts = withSpecksJoined(
      parent,
      (SMALLEST_TILE * parent.size) / (room.width * room.height),
    );
    // Each tile gives up a gap on two sides, which the last ones do not need.
    const boxes = squarify(
      parts.map((part) => part.size),
      grown(room, GAP),
    );
    return parts.map((part, index) => this.#part(part, parent, grown(snapped(boxes[index]), -GAP)));
  }

  #part(area, parent, box) {
    if (box.width < 1 || box.height < 1) return null;
    const name = areaName(area, parent);
    const link = {
      href: areaAddress(area),
      tabindex: -1,
      onpointermove: (event) => this.#point(area, event),
    };
    if (area.parts && fits(ROOM_FOR_PARTS, box)) {
      const inner = {
        x: box.x + FOLDER_PADDING,
        y: box.y + HEADING,
        width: box.width - 2 * FOLDER_PADDING,
        height: box.height - HEADING - FOLDER_PADDING,
      };
      return [h("a.group", { ...link, style: placed(box) }, name), this.#parts(area, inner)];
    }
    const { current = 0, held = 0 } = area;
    const counts = [
      current > 0 && `${number(current)} current`,
      held > 0 && `${number(held)} held`,
    ];
    const needed =
      current && held && box.width < ONE_LINE_OF_COUNTS ? ROOM_FOR_TWO_COUNTS : ROOM_FOR_COUNTS;
    return h(
      `a.tile.${area.kind}.${area.current_size || area.held_size ? "cited" : "bare"}`,
      { ...link, style: { ...placed(box), ...shares(area) } },
      fits(ROOM_FOR_NAME, box) && h("b", fitted(name, box.width)),
      fits(needed, box) &&
        h(
          "span.counts",
          counts.map((text) => text && h("span", text)),
        ),
    );
  }

  #point(area, event) {
    const { kind, path, size, files, current = 0, held = 0 } = area;
    fill(
      this.#tip,
      h("b", kind === "rest" ? count(files, "other file") : path),
      h(
        "span",
        { file: bytes(size), missing: "Moved or deleted" }[kind] ??
          `${bytes(size)} in ${count(files, "file")}`,
      ),
      kind !== "rest" &&
        h(
          "span",
          current + held ? `${number(current)} current, ${number(held)} held` : "No findings",
        ),
    );
    this.#tip.hidden = false;
    const left = Math.min(event.clientX + 14, innerWidth - this.#tip.offsetWidth - 8);
    style(this.#tip, { left: `${left}px`, top: `${event.clientY + 18}px` });
  }
}

// The parts of a folder, largest first, with those smaller than `least` taken together.
function withSpecksJoined(folder, least) {
  const parts = folder.parts.filter((part) => part.size);
  const specks = parts.filter((part) => part.size < least || part.kind === "rest");
  if (specks.length < 2) return parts.sort(largestFirst);
  const total = (name) => specks.reduce((sum, part) => sum + (part[name] ?? 0), 0);
  const sums = ["size", "files", "current_size", "held_size"].map((name) => [name, total(name)]);
  const rest = { kind: "rest", path: folder.path, ...Object.fromEntries(sums) };
  return [...parts.filter((part) => !specks.includes(part)), rest].sort(largestFirst);
}

const largestFirst = (one, other) => other.size - one.size;

// Where a name will be cut, its extension is the part to lose.
const fitted = (name, width) =>
  name.length * LETTER_WIDTH + 11 > width ? name.replace(/(?<=.)\.\w+$/, "") : name;
const fits = (room, box) => box.width >= room.width && box.height >= room.height;
const grown = (box, by) => ({ ...box, width: box.width + by, height: box.height + by });

// On whole pixels, so that every gap is as wide as the next.
function snapped({ x, y, width, height }) {
  const [left, top, right, bottom] = [x, y, x + width, y + height].map(Math.round);
  return { x: left, y: top, width: right - left, height: bottom - top };
}

function placed({ x, y, width, height }) {
  return { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` };
}

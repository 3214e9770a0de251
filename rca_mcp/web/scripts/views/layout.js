// Places a directed graph in columns, callers left of callees, after Sugiyama's method.

export const NODE_HEIGHT = 26;
const NODE_PITCH = 33;
const LANE_PITCH = 7;
const COLUMN_GAP = 52;
const TILE_GAP = 8;
const MARGIN = 6;
const SWEEPS = 8;

/** Each node's column: the longest way to it. An edge that would close a loop is not followed. */
function columnsOf(names, edges) {
  const callers = new Map(names.map((name) => [name, []]));
  for (const { from, to } of edges) callers.get(to).push(from);
  const columns = new Map();
  const visit = (name) => {
    if (!columns.has(name)) {
      columns.set(name, -1);
      columns.set(name, Math.max(-1, ...callers.get(name).map(visit)) + 1);
    }
    return columns.get(name);
  };
  names.forEach(visit);
  return columns;
}

/**
 * The slots that each edge passes through, left to right. Between its ends it takes a lane in each column,
 * so that it runs behind no node. Edges of one kind to one node share their lanes.
 */
function routesOf(edges, slots, columns) {
  const lanes = new Map();
  return edges.map((edge) => {
    const [left, right] = [slots.get(edge.from), slots.get(edge.to)].sort((a, b) => a.column - b.column);
    const route = [left];
    for (let column = left.column + 1; column < right.column; column++) {
      const key = `${column} ${edge.kind} ${right.name}`;
      if (!lanes.has(key)) {
        lanes.set(key, { column, pitch: LANE_PITCH, neighbours: new Set() });
        columns[column].push(lanes.get(key));
      }
      route.push(lanes.get(key));
    }
    route.push(right);
    route.slice(1).forEach((slot, index) => {
      slot.neighbours.add(route[index]);
      route[index].neighbours.add(slot);
    });
    return route;
  });
}

const heightOf = (column) => column.reduce((sum, slot) => sum + slot.pitch, 0);

/** Puts a column's slots as near to their `y` as they can be, without overlap and within `height`. */
function settle(column, height) {
  column.sort((a, b) => a.y - b.y);
  const runs = [];
  for (const slot of column) {
    let run = { slots: [slot], top: slot.y - slot.pitch / 2, size: slot.pitch };
    const fit = () => (run.top = Math.max(0, Math.min(height - run.size, run.top)));
    for (fit(); runs.length && runs.at(-1).top + runs.at(-1).size > run.top; fit()) {
      const above = runs.pop();
      const slots = [...above.slots, ...run.slots];
      const top = (above.top * above.slots.length + (run.top - above.size) * run.slots.length) / slots.length;
      run = { slots, top, size: above.size + run.size };
    }
    runs.push(run);
  }
  for (let { slots, top } of runs) {
    for (const slot of slots) [slot.y, top] = [top + slot.pitch / 2, top + slot.pitch];
  }
}

/** Moves each slot towards its neighbours, sweeping right and left, which undoes most crossings. */
function untangle(columns, height) {
  for (const column of columns) {
    column.forEach((slot) => (slot.y = height / 2));
    settle(column, height);
  }
  for (let sweep = 0; sweep <= SWEEPS; sweep++) {
    const direction = sweep % 2 ? -1 : 1;
    for (const column of direction > 0 ? columns : columns.toReversed()) {
      for (const slot of column) {
        const behind = [...slot.neighbours].filter((other) => other.column === slot.column - direction);
        if (behind.length) slot.y = behind.reduce((sum, other) => sum + other.y, 0) / behind.length;
      }
      settle(column, height);
    }
  }
}

/** Gives every slot its `x` and `width`, and returns the width of all. */
function spread(columns) {
  let x = MARGIN;
  for (const column of columns) {
    const width = Math.max(0, ...column.map((slot) => slot.width ?? 0));
    for (const slot of column) Object.assign(slot, { x, width, y: slot.y + MARGIN });
    x += width + COLUMN_GAP;
  }
  return Math.max(0, x - COLUMN_GAP + MARGIN);
}

/** Nodes that no edge touches go in rows, from `top` down. Returns the size of the rows. */
function tile(slots, top, room) {
  const pitch = Math.max(0, ...slots.map((slot) => slot.width)) + TILE_GAP;
  const perRow = Math.max(1, Math.floor((room - 2 * MARGIN) / pitch));
  slots.forEach((slot, index) => {
    const y = top + (Math.floor(index / perRow) + 0.5) * NODE_PITCH;
    Object.assign(slot, { x: MARGIN + (index % perRow) * pitch, y, width: pitch - TILE_GAP });
  });
  const rows = Math.ceil(slots.length / perRow);
  return { width: Math.min(perRow, slots.length) * pitch + 2 * MARGIN, height: rows * NODE_PITCH };
}

/**
 * `widths` maps each node's name to its width; `room` is the width that loose nodes may fill.
 * Gives each node's slot (`x` is its left side, `y` its middle), each edge's route, and the size of the whole.
 */
export function layOut(widths, edges, room) {
  const slots = new Map();
  for (const [name, width] of widths)
    slots.set(name, { name, width, pitch: NODE_PITCH, neighbours: new Set() });
  const joined = new Set(edges.flatMap(({ from, to }) => [from, to]));
  const places = columnsOf([...joined], edges);
  const columns = Array.from({ length: Math.max(-1, ...places.values()) + 1 }, () => []);
  for (const [name, column] of places) columns[column].push(Object.assign(slots.get(name), { column }));
  const routes = routesOf(edges, slots, columns);
  const tallest = Math.max(0, ...columns.map(heightOf));
  untangle(columns, tallest);
  const width = spread(columns);
  const top = tallest && tallest + 2 * MARGIN;
  const tiles = tile(
    [...slots.values()].filter((slot) => !joined.has(slot.name)),
    top,
    Math.max(width, room),
  );
  return { slots, routes, width: Math.max(width, tiles.width), height: top + tiles.height };
}

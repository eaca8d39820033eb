// compare finds what a stage did to the text of the one before. Each is a list of rows, { text, place }. It returns
// the new rows, each marked as 'changed' or 'moved' if it was, with the 'deleted' ones where they stood.
function compare(before, after) {
  const old = withBlocks(before), rows = withBlocks(after);
  // Equal lines pair up by the best evidence first, since some, such as a goto, appear many times.
  pair(old, rows, row => `${row.block} ${row.place?.key} ${row.text}`);
  pair(old, rows, row => `${row.block} ${row.text}`);
  pair(old, rows, row => nameOf(row.text) && row.text);
  pair(old, rows, row => nameOf(row.text) ?? (/^\s*(if|goto|switch) .*\bb\d+/.test(row.text) && row.block));

  const blocks = new Set(rows.map(row => row.block));
  for (const row of rows) {
    if (row.twin?.text !== row.text) row.mark = 'changed';
    else if (row.twin.block !== row.block && blocks.has(row.twin.block)) row.mark = 'moved';
  }
  const staying = rows.filter(row => !row.mark && row.twin.block === row.block);
  for (const inBlock of Map.groupBy(staying, row => row.block).values()) {
    const inOrder = longestRising(inBlock, row => row.twin.index);
    for (const row of inBlock) if (!inOrder.has(row)) row.mark = 'moved';
  }
  return withDeleted(old, rows);
}

// compareRenumbered is for a stage that gives values and blocks new numbers. It sees no moves.
function compareRenumbered(before, after) {
  const old = withBlocks(before), rows = withBlocks(after);
  const skeleton = row => row.text.replace(/^b\d+:.*/, 'b').replace(/\b[bv]\d+\b| chance \d+/g, '');
  pair(old, rows, row => `${row.place?.key} ${skeleton(row)}`);
  for (const row of rows) if (!row.twin) row.mark = 'changed';
  return withDeleted(old, rows);
}

function withDeleted(old, rows) {
  const deletedAfter = new Map([undefined, ...rows].map(row => [row, []]));
  let anchor;
  for (const row of old) {
    if (!row.twin) deletedAfter.get(anchor).push({ ...row, mark: 'deleted' });
    else if (row.twin.mark !== 'moved') anchor = row.twin;
  }
  return [...deletedAfter.get(undefined), ...rows.flatMap(row => [row, ...deletedAfter.get(row)])];
}

// nameOf is the value or the block that a line of SSA defines.
const nameOf = text => text.match(/^(b\d+):|^ +\w+ (v\d+) = /)?.slice(1).join('');

function withBlocks(rows) {
  let block = '';
  return rows.map(({ text, place }, index) => {
    block = text.match(/^b\d+(?=:)/)?.[0] ?? block;
    return { text, place, index, block };
  });
}

// pair makes twins, in order, of the rows that have the same key and no twin yet.
function pair(old, rows, keyOf) {
  const waiting = Map.groupBy(old.filter(row => !row.twin && keyOf(row)).reverse(), keyOf);
  for (const row of rows) {
    const twin = !row.twin && waiting.get(keyOf(row))?.pop();
    if (twin) [row.twin, twin.twin] = [twin, row];
  }
}

// longestRising returns the largest set of the items whose ranks rise, by patience sorting.
function longestRising(items, rankOf) {
  const piles = [];
  for (const item of items) {
    let low = 0, high = piles.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (rankOf(piles[middle].item) < rankOf(item)) low = middle + 1;
      else high = middle;
    }
    piles[low] = { item, previous: piles[low - 1] };
  }
  const rising = new Set();
  for (let card = piles.at(-1); card; card = card.previous) rising.add(card.item);
  return rising;
}

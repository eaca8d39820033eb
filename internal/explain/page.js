// The data is described in explain.go. Every panel draws only the lines in view.
const lineHeight = 18;
const byId = id => document.getElementById(id);
const { Title: title, Files: files = [], Procs: procs = [] } = JSON.parse(byId('data').textContent);

function element(tag, attributes = {}, ...children) {
  const isSVG = ['svg', 'g', 'rect', 'path', 'text', 'title'].includes(tag);
  const e = isSVG ? document.createElementNS(byId('arrow').namespaceURI, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) e.setAttribute(name, value);
  e.append(...children);
  return e;
}

const count = (n, noun) => `${n} ${noun}${n === 1 ? '' : 's'}`;
const classes = set => Object.keys(set).filter(name => set[name]).join(' ');

const tokenKinds = ['comment', 'string', 'label', 'number', 'word'];
const tokens = new RegExp([
  /\/\/.*|\/\*.*?(?:\*\/|$)/,
  /"(?:[^"\\]|\\.)*"/,
  /^[\w.$]+:(?!:)|\.L\w+|\bb\d+\b/,
  /\b\d[\w.]*/,
  /^#\w+|\b(?:if|then|else|goto|return|jump|call|ccall|foreign|prim|switch|case|default|section|static|push|reserve|phi)\b/,
].map(pattern => `(${pattern.source})`).join('|'), 'g');

function coloured(text) {
  const longest = 2000, pieces = [];
  if (text.length > longest) text = text.slice(0, longest) + '…';
  let end = 0;
  for (const match of text.matchAll(tokens)) {
    pieces.push(text.slice(end, match.index), element('span', { class: tokenKinds[match.slice(1).findIndex(Boolean)] }, match[0]));
    end = match.index + match[0].length;
  }
  return [...pieces, text.slice(end)];
}

// The focus is what is pointed at: rows of the source and, from any other panel, statements on them.
class Focus {
  constructor(rows, places) {
    this.rows = new Set(rows);
    this.keys = places && new Set(places.map(place => place.key));
  }

  static of(places) { return places.length ? new Focus(places.flatMap(place => place.rows), places) : nothing; }

  // A statement is lit if it, or the call that it was inlined at, is pointed at, and near if it
  // only shares a row with one that is.
  shade(place) {
    let shade = '';
    for (let p = place; p; p = p.caller) {
      if (!p.rows.some(row => this.rows.has(row))) continue;
      if (!this.keys || this.keys.has(p.key)) return 'lit';
      shade = 'near';
    }
    return shade;
  }
}

const nothing = new Focus([]);
const foldedByUser = new Map();
let focus = nothing, callerRows = new Set(), held = false, current, remarks = [], panels = [];

function point(at, from, places = []) {
  focus = at;
  callerRows = new Set();
  for (const place of places) for (let p = place.caller; p; p = p.caller) p.rows.forEach(row => callerRows.add(row));
  for (const panel of panels) panel.light(panel !== from);
  tellStory();
}

// tellStory names the stages that changed what is pointed at, and gives the remarks on it.
function tellStory() {
  const stages = panels.filter(panel => panel.changesFocus());
  for (const panel of panels) panel.section.classList.toggle('touched', stages.includes(panel));
  const links = stages.map(panel => Object.assign(element('button', {}, panel.name), { onclick: () => panel.bringIntoView() }));
  const said = remarks.filter(row => focus.shade(row.place) === 'lit');
  const hasCode = [...focus.rows].some(row => source.rowsInUse.has(row));
  byId('story').replaceChildren(links.length ? 'Changed by' : hasCode ? 'No stage changed this.' : '', ...links,
    ...[...new Map(said.map(row => [row.Text, row])).values()].slice(0, 8).map(row => element('span', { class: row.mark }, row.Text)));
}

class Panel {
  constructor(name, note, kind = '') {
    Object.assign(this, { name, kind });
    this.body = element('div', { tabindex: 0, role: 'group', 'aria-label': name });
    this.heading = element('button', { class: 'heading' }, name, element('span', {}, note));
    this.section = element('section', { class: kind, 'data-name': name }, this.heading, this.body);
    const unchanged = kind === 'unchanged';
    this.fold(unchanged || foldedByUser.get(name) === true);
    this.heading.onclick = () => {
      this.fold(!this.folded);
      if (!unchanged) foldedByUser.set(name, this.folded);
      this.light(true);
    };
    this.body.onmousemove = event => {
      const index = this.indexAt(event);
      if (!held && index !== this.pointed) this.point(this.pointed = index);
    };
    this.body.onmouseleave = () => { this.pointed = undefined; };
    this.body.onclick = event => this.hold(this.indexAt(event));
  }

  fold(folded) {
    this.section.classList.toggle('folded', this.folded = folded);
    this.heading.setAttribute('aria-expanded', !folded);
  }

  point(index) {
    const places = index < 0 ? [] : this.placesOf(index);
    point(Focus.of(places), this, places);
  }

  hold(index) {
    const again = held && held.panel === this && held.index === index;
    held = !again && index >= 0 && { panel: this, index };
    this.point(index);
  }

  isHeld(index) { return held.panel === this && held.index === index; }

  // moveTo holds an item that may be out of view.
  moveTo(index) {
    held = { panel: this, index: Math.max(0, Math.min(this.length - 1, index)) };
    this.reveal([this.heightOf(held.index)]);
    this.point(held.index);
  }

  // enter gives this panel the keyboard, at what is lit in it.
  enter() {
    this.body.focus();
    this.moveTo(this.litItems()[0] ?? this.firstItem());
  }

  firstItem() { return 0; }

  litItems() { return [...Array(this.length).keys()].filter(i => this.shade(i) === 'lit'); }

  changesFocus() { return false; }

  bringIntoView() {
    this.fold(false);
    this.section.scrollIntoView({ inline: 'nearest', block: 'nearest' });
    this.light(true);
  }

  // reveal scrolls to some heights, unless all are in view or, where they cannot all be, one is.
  reveal(heights) {
    if (!heights.length) return;
    const { scrollTop, clientHeight } = this.body;
    const inView = y => y >= scrollTop && y + lineHeight <= scrollTop + clientHeight;
    const first = heights.reduce((a, b) => Math.min(a, b));
    const room = clientHeight - (heights.reduce((a, b) => Math.max(a, b)) + lineHeight - first);
    if (room < 0 && !heights.some(inView)) this.body.scrollTop = first - clientHeight / 3;
    if (room >= 0 && !heights.every(inView)) this.body.scrollTop = first - room / 2;
  }
}

class TextPanel extends Panel {
  constructor(name, note, kind, rows) {
    super(name, note, kind);
    Object.assign(this, { rows, length: rows.length, changes: rows.filter(row => ['changed', 'moved', 'deleted'].includes(row.mark)) });
    this.view = element('div', { class: 'lines' });
    this.body.append(this.view, element('div'));
    this.body.lastChild.style.height = rows.length * lineHeight + 'px';
    this.body.onscroll = () => this.draw();
    new ResizeObserver(() => this.draw()).observe(this.body);
  }

  indexAt(event) {
    const line = event.target.closest('.lines > div');
    return line ? Number(line.dataset.index) : -1;
  }

  placesOf(index) { return this.rows[index].place ? [this.rows[index].place] : []; }

  heightOf(index) { return index * lineHeight; }

  shade(index) { return focus.shade(this.rows[index].place); }

  changesFocus() { return this.changes.some(row => focus.shade(row.place) === 'lit'); }

  marks(index) { return { [this.rows[index].mark]: this.rows[index].mark }; }

  matches(index) { return wanted() && this.rows[index].text.toLowerCase().includes(wanted()); }

  line(index) {
    const { text } = this.rows[index];
    return element('div', { 'data-index': index }, ...this.kind === 'remarks' ? [text] : coloured(text));
  }

  draw() {
    if (!this.body.isConnected) return;
    const first = Math.floor(this.body.scrollTop / lineHeight);
    const end = Math.min(this.length, first + Math.ceil(this.body.clientHeight / lineHeight) + 1);
    if (first !== this.first || end !== this.end) {
      Object.assign(this, { first, end });
      this.view.style.top = first * lineHeight + 'px';
      this.view.replaceChildren(...Array.from({ length: end - first }, (_, i) => this.line(first + i)));
    }
    [...this.view.children].forEach((line, i) => {
      const index = first + i;
      line.className = `${classes({ ...this.marks(index), match: this.matches(index), held: this.isHeld(index) })} ${this.shade(index)}`;
    });
  }

  light(scroll) {
    if (this.folded) return;
    if (scroll) this.reveal(this.litItems().map(i => this.heightOf(i)));
    this.draw();
  }
}

class SourcePanel extends TextPanel {
  constructor() {
    super('source', '', 'source', files.flatMap(file => [file.Name, ...file.Lines]).map(text => ({ text })));
    this.numbers = files.flatMap(file => [0, ...file.Lines.map((_, i) => i + 1)]);
  }

  point(row) { point(this.numbers[row] ? new Focus([row]) : nothing, this); }

  // A click in another procedure goes there, unless the line was inlined into this one.
  async hold(row) {
    const holds = proc => proc.First <= row && row <= proc.Last, other = procs.find(holds);
    if (other && !holds(current) && !this.rowsInUse.has(row)) await show(other, { scroll: false });
    super.hold(this.numbers[row] ? row : -1);
  }

  shade(row) { return focus.rows.has(row) ? 'lit' : callerRows.has(row) ? 'near' : ''; }

  marks(row) {
    const inside = current.First <= row && row <= current.Last || this.rowsInUse.has(row);
    return { file: !this.numbers[row], outside: this.numbers[row] && !inside, remarked: this.remarkedRows.has(row) };
  }

  line(row) {
    return this.numbers[row]
      ? element('div', { 'data-index': row, 'data-number': this.numbers[row] }, ...coloured(this.rows[row].text))
      : element('div', { 'data-index': row }, this.rows[row].text);
  }

  litItems() { return [...focus.rows]; }

  firstItem() { return current.First; }
}

class GraphPanel extends Panel {
  constructor(graph, places) {
    super('graph', `${count(graph.Blocks.length, 'block')}, ${count(graph.Loops.length, 'loop')}`, 'graph');
    this.heading.title = 'The optimised SSA. Blue boxes are loops, and dashed blocks are cold. Green edges are taken if true, red if false.';
    const svg = element('svg', { width: graph.Width, height: graph.Height, viewBox: `0 0 ${graph.Width} ${graph.Height}` });
    Object.assign(this, { svg, width: graph.Width, length: graph.Blocks.length });
    for (const l of graph.Loops) svg.append(element('rect', { class: 'loop', x: l.X, y: l.Y, width: l.Width, height: l.Height, rx: 7 }));
    this.edges = (graph.Edges ?? []).map(e => {
      const kinds = classes({ edge: true, [e.Kind]: true, back: e.Back, cold: graph.Blocks[e.To].Cold });
      return { ...e, shape: svg.appendChild(element('path', { class: kinds, d: e.Path })) };
    });
    this.blocks = graph.Blocks.map((b, index) => {
      const own = b.Places.map(i => places[i]), x = b.X + graph.BlockWidth / 2;
      const shape = element('g', { class: classes({ block: true, cold: b.Cold }), 'data-index': index },
        element('title', {}, [count(b.Size, 'value'), b.Cases].filter(Boolean).join('\n')),
        element('rect', { x: b.X, y: b.Y, width: graph.BlockWidth, height: graph.BlockHeight, rx: 5 }),
        element('text', { x, y: b.Y + 14 }, b.Name + (b.Cold ? ' cold' : '')),
        element('text', { x, y: b.Y + 28 }, lineRange(own)),
        element('text', { x, y: b.Y + 41, class: 'cases' }, shortened(b.Cases ?? '', graph.BlockWidth)));
      return { y: b.Y, places: own, shape: svg.appendChild(shape) };
    });
    for (const l of graph.Loops) svg.append(loopLabel(l, places[l.Place]));
    this.body.append(svg);
    const enlarge = element('button', { class: 'enlarge', 'aria-pressed': false, title: 'Give the graph more room' }, '⇔');
    enlarge.onclick = () => {
      enlarge.setAttribute('aria-pressed', this.section.classList.toggle('large'));
      this.light(true);
    };
    this.section.append(enlarge);
  }

  indexAt(event) { return Number(event.target.closest('.block')?.dataset.index ?? -1); }

  placesOf(index) { return this.blocks[index].places; }

  // The drawing shrinks to the width of its panel.
  heightOf(index) { return this.blocks[index].y * this.svg.clientWidth / this.width; }

  shade(index) {
    const shades = this.blocks[index].places.map(place => focus.shade(place));
    return ['lit', 'near'].find(shade => shades.includes(shade));
  }

  point(index) {
    super.point(index);
    for (const e of this.edges) e.shape.classList.toggle('lit', e.From === index || e.To === index);
  }

  light(scroll) {
    for (const e of this.edges) e.shape.classList.remove('lit');
    this.blocks.forEach(({ shape }, index) => {
      const shade = this.shade(index);
      for (const kind of ['lit', 'near']) shape.classList.toggle(kind, shade === kind);
      shape.classList.toggle('held', this.isHeld(index));
    });
    if (scroll) this.reveal(this.litItems().map(i => this.heightOf(i)));
  }
}

// shortened cuts the text of the graph to a width in pixels.
function shortened(text, width) {
  const characterWidth = 6.7, most = Math.floor(width / characterWidth);
  return text.length > most ? text.slice(0, most - 1) + '…' : text;
}

function loopLabel(loop, place) {
  const said = remarks.filter(row => place && row.place === place);
  const done = new Set(said.filter(row => row.Done).map(row => row.Topic));
  const text = [place ? `loop at ${source.numbers[place.Row]}` : 'loop', ...done].join(', ');
  return element('text', { class: 'loop-label', x: loop.X + 6, y: loop.Y + 12 },
    shortened(text, loop.Width - 8), element('title', {}, said.map(row => row.Text).join('\n')));
}

// lineRange names the lines of the procedure itself that some statements come from.
function lineRange(places) {
  const outermost = place => place.caller ? outermost(place.caller) : place;
  const numbers = places.map(place => source.numbers[outermost(place).Row]).sort((a, b) => a - b);
  if (!numbers.length) return '';
  return numbers[0] === numbers.at(-1) ? `line ${numbers[0]}` : `${numbers[0]}–${numbers.at(-1)}`;
}

async function unpack(base64) {
  const packed = new Blob([Uint8Array.from(atob(base64), c => c.charCodeAt(0))]);
  const part = await new Response(packed.stream().pipeThrough(new DecompressionStream('gzip'))).json();
  part.Places = [undefined, ...part.Places ?? []];
  for (const place of part.Places.slice(1)) {
    place.caller = part.Places[place.Caller];
    place.rows = [place.Row, ...place.MoreRows ?? []];
    place.key = `${place.Row}:${place.Column} ${place.caller?.key ?? ''}`;
  }
  return part;
}

const rowsOf = (column, places) => column.Lines.map((text, i) => ({ text, place: places[column.Places[i]] }));

function stagePanels(part) {
  let last;
  return (part.Stages ?? []).map(stage => {
    if (!stage.Lines) return new TextPanel(stage.Name, 'no change', 'unchanged', last);
    const rows = rowsOf(stage, part.Places), shown = stage.Renumbered ? compareRenumbered(last, rows) : stage.SameForm ? compare(last, rows) : rows;
    last = rows;
    if (stage.Renumbered && !shown.some(row => row.mark)) return new TextPanel(stage.Name, 'new numbers', 'unchanged', rows);
    return new TextPanel(stage.Name, count(rows.length, 'line'), '', shown);
  });
}

function codePanel({ Code, Places }) {
  const instructions = Code.Lines.filter(line => line.startsWith(' ')).length;
  return new TextPanel(Code.Name, count(instructions, 'instruction'), 'code', rowsOf(Code, Places));
}

function remarkRows(part) {
  const path = place => place ? [...path(place.caller), source.numbers[place.Row]] : [];
  const rows = (part.Remarks ?? []).map(remark => {
    const place = part.Places[remark.Place];
    return { ...remark, place, mark: remark.Done ? 'done' : 'missed', text: `${path(place).join(' › ')}: ${remark.Text}` };
  });
  const lineOf = row => parseInt(row.text) || 0;
  return rows.sort((a, b) => lineOf(a) - lineOf(b));
}

// Static procedures of several files may share a name. The later ones get a number too.
function addressOf(proc) {
  const namesakes = procsByName.get(proc.Name);
  return '#' + encodeURIComponent(proc.Name) + (namesakes[0] === proc ? '' : '/' + (namesakes.indexOf(proc) + 1));
}

const procsByName = Map.groupBy(procs, proc => proc.Name);
const procInAddress = () => procs.find(proc => addressOf(proc) === location.hash);

// All that is typed into the filter makes one entry in the browser's history.
let latest, cameByFilter = false;
async function show(proc, { scroll = true, byFilter = false } = {}) {
  if (location.hash !== addressOf(proc)) history[!latest || byFilter && cameByFilter ? 'replaceState' : 'pushState'](null, '', addressOf(proc));
  [latest, cameByFilter] = [proc, byFilter];
  const parts = await Promise.all(proc.Parts.map(unpack));
  if (latest !== proc) return;
  [current, focus, held, remarks] = [proc, nothing, false, remarkRows(parts[0])];
  source.rowsInUse = new Set(parts.flatMap(part => part.Places.flatMap(place => place?.rows ?? [])));
  source.remarkedRows = new Set(remarks.map(row => row.place?.Row));
  const stages = stagePanels(parts[0]);
  if (remarks.length) stages.unshift(new TextPanel('remarks', String(remarks.length), 'remarks', remarks));
  const results = [...parts[0].Graph ? [new GraphPanel(parts[0].Graph, parts[0].Places)] : [], ...parts.map(codePanel)];
  for (const panel of panels.slice(1)) panel.section.remove();
  byId('results').append(...source.section.isConnected ? [] : [source.section], ...results.map(panel => panel.section));
  byId('stages').append(...stages.map(panel => panel.section));
  panels = [source, ...results, ...stages];
  if (scroll) source.body.scrollTop = (proc.First - 2) * lineHeight;
  point(nothing);
  if (!passesFilter(proc)) {
    byId('filter').value = '';
    fillChooser();
  }
  byId('chooser').value = procs.indexOf(proc);
  listMatches();
}

const passesFilter = proc => proc.Name.toLowerCase().includes(byId('filter').value.toLowerCase());

function fillChooser() {
  const groups = new Map();
  procs.forEach((proc, value) => {
    if (!passesFilter(proc)) return;
    const label = source.rows[proc.First - source.numbers[proc.First]].text;
    if (!groups.has(label)) groups.set(label, element('optgroup', { label }));
    groups.get(label).append(element('option', { value }, proc.Name));
  });
  byId('chooser').replaceChildren(...groups.values());
}

function applyFilter() {
  fillChooser();
  if (latest && passesFilter(latest)) byId('chooser').value = procs.indexOf(latest);
  else if (byId('chooser').value) show(procs[byId('chooser').value], { byFilter: true });
}

// The browser's own search sees only the lines in view, so the page has one that sees them all.
const wanted = () => byId('find').value.toLowerCase();
let matches = [], atMatch = -1;

function listMatches() {
  const searched = panels.filter(panel => panel.rows && panel.kind !== 'unchanged');
  matches = searched.flatMap(panel => [...panel.rows.keys()].filter(index => panel.matches(index)).map(index => ({ panel, index })));
  atMatch = -1;
  byId('found').value = wanted() && `${matches.length} found`;
  for (const panel of panels) panel.light(false);
}

function goToMatch(step) {
  if (!matches.length) return;
  atMatch = (Math.max(atMatch, -step) + step + matches.length) % matches.length;
  const { panel, index } = matches[atMatch];
  panel.bringIntoView();
  panel.moveTo(index);
  byId('found').value = `${atMatch + 1} of ${matches.length}`;
}

// Up and down move in the panel that has the keyboard, and left and right go to its neighbours.
function navigate(event) {
  const panel = panels.find(p => p.section.contains(event.target)) ?? held.panel ?? source;
  const page = Math.max(1, Math.floor(panel.body.clientHeight / lineHeight) - 1);
  const down = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity }[event.key];
  const right = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (right) {
    const open = panels.filter(p => !p.folded || p === panel);
    open[open.indexOf(panel) + right]?.enter();
  } else if (!down || panel.folded) {
    return;
  } else if (held.panel === panel) {
    panel.moveTo(held.index + down);
  } else {
    panel.enter();
  }
  event.preventDefault();
}

byId('chooser').onchange = () => show(procs[byId('chooser').value]);
byId('filter').oninput = applyFilter;
byId('find').oninput = () => { listMatches(); goToMatch(1); };
byId('find').onkeydown = event => { if (event.key === 'Enter') goToMatch(event.shiftKey ? -1 : 1); };
byId('theme').onclick = () => {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = dark ? 'light' : 'dark';
};
onhashchange = () => procInAddress() && show(procInAddress());
onkeydown = event => {
  const isTyping = event.target.closest('input, select'), isCommand = event.ctrlKey || event.metaKey;
  if (event.key === 'Escape') {
    held = false;
    if (current) point(nothing);
  } else if (event.key === '/' && !isTyping || event.key === 'f' && isCommand) {
    event.preventDefault();
    byId('find').focus();
    byId('find').select();
  } else if (current && !isTyping && !isCommand && !event.altKey && !event.shiftKey) {
    navigate(event);
  }
};

document.title = byId('title').textContent = title;
const source = new SourcePanel();
fillChooser();
if (procs.length) show(procInAddress() ?? procs[0]);
else byId('results').append('The program has no procedures.');

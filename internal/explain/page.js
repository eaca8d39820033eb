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

  static of(places) { return places.length ? new Focus(places.map(place => place.Row), places) : nothing; }

  // A statement is lit if it, or the call that it was inlined at, is pointed at, and near if it
  // only shares a row with one that is.
  shade(place) {
    let shade = '';
    for (let p = place; p; p = p.caller) {
      if (!this.rows.has(p.Row)) continue;
      if (!this.keys || this.keys.has(p.key)) return 'lit';
      shade = 'near';
    }
    return shade;
  }
}

const nothing = new Focus([]);
const foldedByUser = new Map();
let focus = nothing, callerRows = new Set(), held = false, current, panels = [];

function point(at, from, places = []) {
  focus = at;
  callerRows = new Set();
  for (const place of places) for (let p = place.caller; p; p = p.caller) callerRows.add(p.Row);
  for (const panel of panels) panel.light(panel !== from);
}

class Panel {
  constructor(name, note, kind = '') {
    this.body = element('div', { tabindex: 0 });
    this.heading = element('button', {}, name, element('span', {}, note));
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
    this.point(index);
    held = !again && focus !== nothing && { panel: this, index };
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
  constructor(name, note, kind, lines, places, before) {
    super(name, note, kind);
    Object.assign(this, { lines, places, before: before && new Set(before) });
    this.view = element('div', { class: 'lines' });
    this.body.append(this.view, element('div'));
    this.body.lastChild.style.height = lines.length * lineHeight + 'px';
    this.body.onscroll = () => this.draw();
    new ResizeObserver(() => this.draw()).observe(this.body);
  }

  indexAt(event) {
    const line = event.target.closest('.lines > div');
    return line ? Number(line.dataset.index) : -1;
  }

  placesOf(index) { return this.places[index] ? [this.places[index]] : []; }

  shade(index) { return focus.shade(this.places[index]); }

  marks(index) { return { changed: this.before && !this.before.has(this.lines[index]) }; }

  line(index) { return element('div', { 'data-index': index }, ...coloured(this.lines[index])); }

  draw() {
    if (!this.body.isConnected) return;
    const first = Math.floor(this.body.scrollTop / lineHeight);
    const end = Math.min(this.lines.length, first + Math.ceil(this.body.clientHeight / lineHeight) + 1);
    if (first !== this.first || end !== this.end) {
      Object.assign(this, { first, end });
      this.view.style.top = first * lineHeight + 'px';
      this.view.replaceChildren(...Array.from({ length: end - first }, (_, i) => this.line(first + i)));
    }
    [...this.view.children].forEach((line, i) => { line.className = `${classes(this.marks(first + i))} ${this.shade(first + i)}`; });
  }

  litLines() { return [...this.lines.keys()].filter(i => this.shade(i) === 'lit'); }

  light(scroll) {
    if (this.folded) return;
    if (scroll) this.reveal(this.litLines().map(i => i * lineHeight));
    this.draw();
  }
}

class SourcePanel extends TextPanel {
  constructor() {
    super('source', '', 'source', files.flatMap(file => [file.Name, ...file.Lines]));
    this.numbers = files.flatMap(file => [0, ...file.Lines.map((_, i) => i + 1)]);
  }

  point(row) { point(this.numbers[row] ? new Focus([row]) : nothing, this); }

  // A click in another procedure goes there, unless the line was inlined into this one.
  async hold(row) {
    const holds = proc => proc.First <= row && row <= proc.Last, other = procs.find(holds);
    if (other && !holds(current) && !this.rowsInUse.has(row)) await show(other, false);
    super.hold(row);
  }

  shade(row) { return focus.rows.has(row) ? 'lit' : callerRows.has(row) ? 'near' : ''; }

  marks(row) {
    const inside = current.First <= row && row <= current.Last || this.rowsInUse.has(row);
    return { file: !this.numbers[row], outside: this.numbers[row] && !inside };
  }

  line(row) {
    return this.numbers[row]
      ? element('div', { 'data-index': row, 'data-number': this.numbers[row] }, ...coloured(this.lines[row]))
      : element('div', { 'data-index': row }, this.lines[row]);
  }

  litLines() { return [...focus.rows]; }
}

class GraphPanel extends Panel {
  constructor(graph, places) {
    super('graph', `${count(graph.Blocks.length, 'block')}, ${count(graph.Loops.length, 'loop')}`, 'graph');
    this.heading.title = 'The optimised SSA. Blue boxes are loops, and dashed blocks are cold. Green edges are taken if true, red if false.';
    const svg = element('svg', { width: graph.Width, height: graph.Height });
    for (const l of graph.Loops) svg.append(element('rect', { class: 'loop', x: l.X, y: l.Y, width: l.Width, height: l.Height, rx: 7 }));
    this.edges = (graph.Edges ?? []).map(e => {
      const kinds = classes({ edge: true, [e.Kind]: true, back: e.Back, cold: graph.Blocks[e.To].Cold });
      return { ...e, shape: svg.appendChild(element('path', { class: kinds, d: e.Path })) };
    });
    this.blocks = graph.Blocks.map((b, index) => {
      const own = b.Places.map(i => places[i]), x = b.X + graph.BlockWidth / 2;
      const shape = element('g', { class: classes({ block: true, cold: b.Cold }), 'data-index': index },
        element('title', {}, count(b.Size, 'value')),
        element('rect', { x: b.X, y: b.Y, width: graph.BlockWidth, height: graph.BlockHeight, rx: 5 }),
        element('text', { x, y: b.Y + 14 }, b.Name + (b.Cold ? ' cold' : '')),
        element('text', { x, y: b.Y + 28 }, lineRange(own)));
      return { y: b.Y, places: own, shape: svg.appendChild(shape) };
    });
    this.body.append(svg);
  }

  indexAt(event) { return Number(event.target.closest('.block')?.dataset.index ?? -1); }

  placesOf(index) { return this.blocks[index].places; }

  point(index) {
    super.point(index);
    for (const e of this.edges) e.shape.classList.toggle('lit', e.From === index || e.To === index);
  }

  light(scroll) {
    const heights = [];
    for (const e of this.edges) e.shape.classList.remove('lit');
    for (const b of this.blocks) {
      const shades = b.places.map(place => focus.shade(place));
      for (const shade of ['lit', 'near']) b.shape.classList.toggle(shade, shades.includes(shade));
      if (shades.includes('lit')) heights.push(b.y);
    }
    if (scroll) this.reveal(heights);
  }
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
    place.key = `${place.Row}:${place.Column} ${place.caller?.key ?? ''}`;
  }
  return part;
}

function stagePanels(part) {
  let last;
  return (part.Stages ?? []).map(stage => {
    const { Lines, Places } = stage.Lines ? stage : last, places = Places.map(i => part.Places[i]);
    if (!stage.Lines) return new TextPanel(stage.Name, 'no change', 'unchanged', Lines, places);
    // Changes are marked where most lines stay, and not where a stage changes the notation.
    const before = new Set(last?.Lines), kept = Lines.filter(line => before.has(line) && !/^b\d+:/.test(line)).length;
    last = stage;
    return new TextPanel(stage.Name, count(Lines.length, 'line'), '', Lines, places, kept > Lines.length / 4 && before);
  });
}

function codePanel({ Code, Places }) {
  const instructions = Code.Lines.filter(line => line.startsWith(' ')).length;
  return new TextPanel(Code.Name, count(instructions, 'instruction'), 'code', Code.Lines, Code.Places.map(i => Places[i]));
}

let latest;
async function show(proc, scroll = true) {
  const parts = await Promise.all((latest = proc).Parts.map(unpack));
  if (latest !== proc) return;
  [current, focus, held] = [proc, nothing, false];
  source.rowsInUse = new Set(parts.flatMap(part => part.Places.map(place => place?.Row)));
  const stages = stagePanels(parts[0]);
  const results = [...parts[0].Graph ? [new GraphPanel(parts[0].Graph, parts[0].Places)] : [], ...parts.map(codePanel)];
  for (const panel of panels.slice(1)) panel.section.remove();
  byId('results').append(...source.section.isConnected ? [] : [source.section], ...results.map(panel => panel.section));
  byId('stages').append(...stages.map(panel => panel.section));
  panels = [source, ...results, ...stages];
  if (scroll) source.body.scrollTop = (proc.First - 2) * lineHeight;
  point(nothing);
  byId('chooser').value = procs.indexOf(proc);
  history.replaceState(null, '', '#' + encodeURIComponent(proc.Name));
}

function fillChooser() {
  const wanted = byId('filter').value.toLowerCase(), groups = new Map();
  procs.forEach((proc, value) => {
    if (!proc.Name.toLowerCase().includes(wanted)) return;
    const label = source.lines[proc.First - source.numbers[proc.First]];
    if (!groups.has(label)) groups.set(label, element('optgroup', { label }));
    groups.get(label).append(element('option', { value }, proc.Name));
  });
  byId('chooser').replaceChildren(...groups.values());
}

const showChosen = () => byId('chooser').value && show(procs[byId('chooser').value]);
const procInAddress = () => procs.find(proc => '#' + encodeURIComponent(proc.Name) === location.hash);

byId('chooser').onchange = showChosen;
byId('filter').oninput = () => { fillChooser(); showChosen(); };
byId('theme').onclick = () => {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = dark ? 'light' : 'dark';
};
onhashchange = () => procInAddress() && show(procInAddress());
onkeydown = event => {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (event.key === 'Escape') {
    held = false;
    point(nothing);
  } else if (step && current && !event.target.closest('header')) {
    event.preventDefault();
    const panel = held.panel?.lines ? held.panel : source;
    const index = Math.max(0, Math.min(panel.lines.length - 1, panel === held.panel ? held.index + step : current.First));
    held = { panel, index };
    panel.reveal([index * lineHeight]);
    panel.point(index);
  }
};

document.title = byId('title').textContent = title;
const source = new SourcePanel();
fillChooser();
if (procs.length) show(procInAddress() ?? procs[0]);
else byId('results').append('The program has no procedures.');

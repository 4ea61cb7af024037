// Elements and the words in them. Whatever the server says becomes a text node, never markup.

export const $ = id => document.getElementById(id);

const present = children => children.flat(Infinity).filter(child => child || child === 0);

// el('span.a.b', ...) makes a span with the classes a and b. Children that are empty are left out.
export function el(name, ...children) {
  const [tag, ...classes] = name.split('.');
  const node = document.createElement(tag || 'div');
  node.classList.add(...classes);
  node.append(...present(children));
  return node;
}

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...present(children));
  return node;
}

// fill changes only what differs, so that a selection or an animation outlasts a refresh.
export function fill(parent, ...children) {
  const wanted = present(children).map(child => child instanceof Node ? child : new Text(child));
  wanted.forEach((node, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(node);
    else if (old.isEqualNode(node)) return;
    else if (old.nodeType === Node.ELEMENT_NODE && old.cloneNode().isEqualNode(node.cloneNode())) fill(old, [...node.childNodes]);
    else old.replaceWith(node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

// section fills a card's body, and hides a card that has nothing to say.
export function section(id, children) {
  $(id).closest('.card').hidden = present([children]).length === 0;
  fill($(id), children);
}

const tones = {
  streaming: 'good', same: 'good', switched: 'good', verified: 'good',
  starting: 'busy', backfilling: 'busy', building: 'busy', verifying: 'busy',
  paused: 'warn', retrying: 'bad', stopped: 'bad', gap: 'bad', different: 'bad', missing: 'bad', extra: 'bad',
};
export const toneOf = state => tones[state] ?? 'dim';
export const pill = state => el(`span.pill.${toneOf(state)}`, state);

// hue is the class that gives the nth sink its colour.
export const hue = n => `hue${n % 6}`;

// bar shows a fraction, or that something goes on if that is undefined.
export function bar(fraction, label) {
  const node = el('progress');
  if (fraction !== undefined) node.value = fraction;
  node.ariaLabel = label;
  return node;
}

// table has the headings in each cell too, for a screen that is too narrow for columns.
export function table(headings, rows) {
  const cell = (content, i) => {
    const node = el('td', content);
    node.dataset.heading = headings[i];
    return node;
  };
  return rows.length > 0 && el('table', el('thead', el('tr', headings.map(h => el('th', h)))), el('tbody', rows.map(r => el('tr', r.map(cell)))));
}

const compact = new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 3});
export const count = n => n < 1e5 ? n.toLocaleString('en', {maximumFractionDigits: n < 10 ? 1 : 0}) : compact.format(n);
export const rate = n => `${count(n)}/s`;
export const plural = (n, word) => `${count(n)} ${word}${n === 1 ? '' : 's'}`;
export const clock = (time, timeStyle = 'short') => new Date(time).toLocaleTimeString([], {timeStyle, hourCycle: 'h23'});
export const since = time => duration(Math.max(0, Date.now() - new Date(time)) / 1000);

export function duration(seconds) {
  const s = Math.round(seconds);
  const units = [[Math.floor(s / 86400), 'd'], [Math.floor(s / 3600) % 24, 'h'], [Math.floor(s / 60) % 60, 'm'], [s % 60, 's']];
  const first = units.findIndex(([n]) => n > 0);
  return first < 0 ? '0s' : units.slice(first, first + 2).filter(([n]) => n > 0).map(unit => unit.join('')).join(' ');
}

export function bytes(n) {
  const power = Math.min(4, Math.floor(Math.log2(n || 1) / 10));
  return `${+(n / 1024 ** power).toPrecision(3)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

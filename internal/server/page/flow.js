// The source, the rules and the sinks, and the wires between them.

import {$, count, duration, el, fill, hue, pill, plural, rate, svg, toneOf} from './dom.js';

const figure = (value, label) => el('span', el('b', value), ` ${label}`);

function ruleNode(rule) {
  return el(`.node.rule.is-${toneOf(rule.state)}`,
    el('.title', el('b', rule.name), rule.state !== 'streaming' && pill(rule.state), el('span.end', rate(rule.writes_per_second))),
    el('.dim', [rule.table, rule.tables > 1 && plural(rule.tables, 'table'), rule.as].filter(Boolean).join(' · '),
      rule.rejects > 0 && el('span.warn', ` · ${count(rule.rejects)} rejected`)));
}

function sinkNode(sink) {
  return el(`.node.sink.is-${toneOf(sink.state)}`,
    el('.title', el('i.swatch'), el('b', sink.name), el('span.end', pill(sink.state))),
    el('.dim', [sink.type, sink.shards && plural(sink.shards.length, 'shard'), sink.instance && `on ${sink.instance}`].filter(Boolean).join(' · ')),
    el('.figures', figure(count(sink.rows_per_second), 'rows/s'), figure(duration(sink.lag_seconds), 'lag'), figure(count(sink.rows), 'rows')));
}

function sourceNode(sinks) {
  const {source, write_behind} = sinks.find(s => s.source) ?? {};
  // Each lane has its own. This is that of the one with the least lag.
  const {position} = sinks.toSorted((a, b) => a.lag_seconds - b.lag_seconds)[0] ?? {};
  return el('.node', el('.title', el('b', write_behind ? 'Redis Streams' : 'MySQL')), el('.dim', source), position && el('code.dim.position', position));
}

// wires joins the boxes where the layout has put them: side by side, or on a phone one below the other.
function wires(sinks) {
  const origin = $('flow').getBoundingClientRect();
  const box = node => {
    const {left, right, top, bottom} = node.getBoundingClientRect();
    return {left: left - origin.left, right: right - origin.left, y: (top + bottom) / 2 - origin.top, bottom: bottom - origin.top};
  };
  const curve = (a, b) => `M${a.right} ${a.y}C${(a.right + b.left) / 2} ${a.y} ${(a.right + b.left) / 2} ${b.y} ${b.left} ${b.y}`;
  const from = box($('source').firstChild);
  return sinks.map((sink, i) => {
    const lane = $('lanes').children[i], to = box(lane.querySelector('.sink'));
    return [...lane.querySelectorAll('.rule')].map((node, j) => {
      const rule = sink.rules[j], at = box(node);
      const beside = at.left > from.right, trunk = 16 - 14 * i / Math.max(1, sinks.length - 1);
      const d = beside
        ? curve(from, at) + curve(at, to)
        : `M${trunk} ${from.bottom}V${at.y - 8}q0 8 8 8H${at.left}M${at.right} ${at.y}h4q8 0 8 8V${to.y - 8}q0 8 -8 8H${to.right}`;
      const broken = [sink.state, rule.state].some(state => ['retrying', 'stopped', 'paused'].includes(state));
      const width = beside ? 2 + Math.round(Math.log10(1 + rule.writes_per_second)) : 2.5;
      return svg('g', {class: broken ? 'broken' : hue(i)},
        svg('path', {d, class: 'bed', 'stroke-width': broken || !beside ? 2.5 : width + 2}),
        !broken && rule.writes_per_second > 0 && svg('path', {d, class: 'current', 'stroke-width': width}));
    });
  });
}

export function drawFlow(sinks) {
  fill($('source'), sourceNode(sinks));
  fill($('lanes'), sinks.map((sink, i) => el(`.lane.${hue(i)}`, el('.rules', (sink.rules ?? []).map(ruleNode)), sinkNode(sink))));
  fill($('wires'), wires(sinks));
}

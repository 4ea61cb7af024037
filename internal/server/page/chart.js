// A line for each sink over the last hour, or as much of it as there is.

import {clock, el, fill, hue, svg} from './dom.js';

const height = 170, top = 8, bottom = 22, left = 48, right = 6, divisions = 4;
// longestStep is the most time between two moments that a line may bridge.
const shortestSpan = 300, longestStep = 35;

// stepFor returns a round step that covers a value in so many divisions. Past the given steps it goes by 1, 2, 5.
function stepFor(highest, steps) {
  const larger = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7].flatMap(power => [1, 2, 5].map(n => n * power * steps.at(-1)));
  return [...steps, ...larger].find(step => step * divisions >= highest);
}

export function drawChart(node, moments, names, options) {
  const {field, format, steps} = options, width = node.clientWidth;
  const end = moments.at(-1)?.time ?? Date.now() / 1000, start = Math.min(moments[0]?.time ?? end, end - shortestSpan);
  const step = stepFor(Math.max(0, ...moments.map(m => Math.max(0, ...names.map(name => m.sinks[name]?.[field] ?? 0)))), steps);
  const x = time => +(left + (time - start) / (end - start) * (width - left - right)).toFixed(1);
  const y = value => +(height - bottom - value / (step * divisions) * (height - top - bottom)).toFixed(1);

  const grid = Array.from({length: divisions + 1}, (_, i) => [
    svg('path', {class: 'grid', d: `M${left} ${y(i * step)}H${width - right}`}),
    svg('text', {x: left - 8, y: y(i * step) + 4, 'text-anchor': 'end'}, format(i * step)),
  ]);
  const tick = [60, 120, 300, 600, 900, 1800].find(seconds => x(start + seconds) - left >= 64) ?? 3600;
  for (let time = Math.ceil(start / tick) * tick; x(time) < width - 16; time += tick) {
    grid.push(svg('text', {x: x(time), y: height - 4, 'text-anchor': 'middle'}, clock(time * 1000)));
  }
  const lines = names.map((name, i) => {
    const known = moments.filter(m => m.sinks[name]);
    const d = known.map((m, j) => `${m.time - known[j - 1]?.time <= longestStep ? 'L' : 'M'}${x(m.time)} ${y(m.sinks[name][field])}h0`).join('');
    return svg('path', {class: `line ${hue(i)}`, d});
  });

  // The legend has the values under the pointer, or else the latest.
  const distance = m => Math.abs(x(m.time) - node.pointerX);
  const pointed = node.pointerX !== undefined && moments.toSorted((a, b) => distance(a) - distance(b))[0];
  const shown = pointed || moments.at(-1);
  fill(node,
    svg('svg', {width, height, role: 'img', 'aria-label': field.replaceAll('_', ' ')}, grid, lines,
      pointed && svg('path', {class: 'cursor', d: `M${x(pointed.time)} ${top}V${height - bottom}`})),
    el('.legend',
      names.map((name, i) => el(`span.${hue(i)}`, el('i.swatch'), name, shown?.sinks[name] && el('b', format(shown.sinks[name][field])))),
      shown && el('span.dim.end', clock(shown.time * 1000, 'medium'))));
  node.onpointermove = node.onpointerleave = event => {
    node.pointerX = event.type === 'pointermove' ? event.clientX - node.getBoundingClientRect().left : undefined;
    drawChart(node, moments, names, options);
  };
}

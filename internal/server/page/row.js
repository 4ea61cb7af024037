// What each rule makes of one row, beside what its sink holds.

import {$, el, fill, pill} from './dom.js';

// lines indents JSON without parsing its numbers, which would round the large ones.
function lines(text) {
  try {
    JSON.parse(text);
  } catch {
    return text.split('\n');
  }
  let depth = 0;
  const newline = () => '\n' + '  '.repeat(depth);
  return text.replace(/"(?:[^"\\]|\\.)*"|\{\}|\[\]|[{}[\],:]|\s+/g, token => {
    if (token === '{' || token === '[') return depth++, token + newline();
    if (token === '}' || token === ']') return depth--, newline() + token;
    return token === ',' ? token + newline() : token === ':' ? ': ' : token.trim();
  }).split('\n');
}

// side marks the lines that the other side lacks, if it is given.
function side(heading, text, other) {
  const bare = line => line.replace(/,$/, ''), theirs = other != null && new Set(lines(other).map(bare));
  return el('', el('h3', heading), text === null
    ? el('pre.dim', 'nothing')
    : el('pre', lines(text).map(line => el(theirs && !theirs.has(bare(line)) ? 'mark' : 'span', line + '\n'))));
}

export function drawRow(inspections) {
  fill($('row'), inspections.map(({rule, sink, key, verdict, made, held, note}) => el('.item',
    el('.title', el('b', rule), key && el('code', key), verdict !== 'unknown' && el('span.end', pill(verdict))),
    note && el('.dim', note),
    (made !== null || held !== null) && el('.sides',
      side('The rule makes', made, verdict === 'different' ? held : null),
      (held !== null || verdict !== 'unknown') && side(`${sink} holds`, held, verdict === 'different' ? made : null)))));
}

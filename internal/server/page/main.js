// Asks the API, and keeps the page up to date while it can be seen.

import {drawChart} from './chart.js';
import {$, clock, count, duration, el, fill} from './dom.js';
import {drawFlow} from './flow.js';
import {drawPanels, drawVerdict} from './panels.js';
import {drawRow} from './row.js';

const period = 1000, historyPeriod = 10_000, hour = 3600;

let status, moments = [], historyAt = 0, updatedAt, timer;

async function get(path, patience = 8000) {
  const token = sessionStorage.getItem('token');
  // A header is bytes, and the config's token is UTF-8.
  const headers = token ? {Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`} : {};
  const response = await fetch(`v1/${path}`, {headers, signal: AbortSignal.timeout(patience)});
  if (response.ok) return response.json();
  const {error} = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? `HTTP ${response.status}`), {status: response.status});
}

function draw() {
  if (!status) return;
  drawPanels(status);
  drawFlow(status.sinks);
  const names = status.sinks.map(s => s.name);
  drawChart($('lag'), moments, names, {field: 'lag_seconds', format: duration, steps: [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600]});
  drawChart($('throughput'), moments, names, {field: 'rows_per_second', format: count, steps: [1]});
}

function show(view) {
  document.querySelector('main').hidden = view !== 'main';
  $('login').hidden = view !== 'login';
}

function askForToken() {
  fill($('refusal'), sessionStorage.getItem('token') && 'That is not the token.');
  sessionStorage.removeItem('token');
  drawVerdict('dim', 'Locked');
  show('login');
  $('token').focus();
}

async function refresh() {
  try {
    status = await get('status');
    status.sinks ??= [];
    if (Date.now() - historyAt >= historyPeriod || moments.length === 0) {
      const last = moments.at(-1)?.time ?? 0, later = await get(`history?after=${last}`);
      moments = [...moments, ...later.filter(m => m.time > (moments.at(-1)?.time ?? 0))];
      moments = moments.filter(m => m.time >= moments.at(-1).time - hour);
      historyAt = Date.now();
    }
    updatedAt = Date.now();
    document.body.classList.remove('stale');
    fill($('updated'), `as of ${clock(updatedAt, 'medium')}`);
    show('main');
    draw();
  } catch (error) {
    if (error.status === 401) return askForToken();
    // Old figures must not pass for live ones.
    document.body.classList.add('stale');
    drawVerdict('bad', error.status ? error.message : 'Tailrace does not answer');
  }
  clearTimeout(timer);
  if (!document.hidden) timer = setTimeout(refresh, period);
}

$('login').addEventListener('submit', event => {
  event.preventDefault();
  sessionStorage.setItem('token', $('token').value);
  $('token').value = '';
  refresh();
});

$('inspect').addEventListener('submit', async event => {
  event.preventDefault();
  const button = event.target.querySelector('button');
  button.disabled = true;
  fill($('row'), el('p.dim', 'Reading…'));
  try {
    drawRow(await get(`row?${new URLSearchParams({table: $('table').value.trim(), key: $('key').value})}`, 35_000));
  } catch (error) {
    fill($('row'), el('p.bad', error.message));
  }
  button.disabled = false;
});

document.addEventListener('visibilitychange', () => document.hidden || !$('login').hidden || refresh());
addEventListener('resize', () => document.body.classList.contains('stale') || !$('login').hidden || draw());
refresh();

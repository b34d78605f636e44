// A video with its timed glosses.

import {
  byId, chooseFiles, counted, fitted, glossCells, glossText, make, notify, percent, sleep,
} from './dom.js';
import { download, saveGlosses } from './saving.js';
import { ask, call, health } from './server.js';

const PROGRESS_SECONDS = 0.5;
const STAGES = { receiving: 'Sending', waiting: 'Waiting to read', reading: 'Reading' };
const REMEDIES = {
  'nobody was found': 'Show the head, the shoulders and the hands.',
  'no raised hand was seen': 'Keep the hands in view.',
};

const player = byId('player');
let file = null;
let records = new Map(); // the server's replies for this file and model, by whether it spotted
let revision = null; // of that model
let glosses = [];
let current = -1; // the gloss that is being played
let upload = null;
let span = [0, 0]; // the file's own clock at the start and the end of the video

export function openVideo(chosen) {
  file = chosen;
  records = new Map();
  URL.revokeObjectURL(player.src);
  player.src = URL.createObjectURL(file);
  player.hidden = false;
  byId('player-cover').hidden = true;
  recognize();
}

/** Its glosses are still listed, since the server reads more formats than a browser. */
function showUnplayable() {
  player.hidden = true;
  byId('player-cover').hidden = false;
  const advice = "A phone's HEVC is the usual cause: try Safari, or save the video as H.264.";
  // Only once the server has read the file is it known to be a whole video.
  const why = records.size ? advice : '';
  byId('player-hint').textContent = `This browser cannot show ${file.name}. ${why}`;
}

async function recognize() {
  upload?.abort();
  const { signal } = upload = new AbortController();
  const spot = health.spots && !byId('one-sign').checked;
  revision = health.revision;
  notify('video');
  show([], `Sending ${file.name}…`);
  try {
    if (!records.has(spot)) records.set(spot, await send(spot, signal));
    if (player.hidden) showUnplayable();
    showRecord(records.get(spot), health.kind === 'isolated' && !spot);
  } catch (error) {
    if (signal.aborted) return;
    offerAgain('');
    notify('video', `${file.name} was not read. ${error.message}`);
  }
}

async function send(spot, signal) {
  if (file.size > health.limits.upload_bytes) {
    const most = health.limits.upload_bytes / 1e6;
    throw new Error(`It is past the limit of ${most} MB. Split or reduce it.`);
  }
  const job = String(Math.random()).slice(2);
  const asking = call('POST', 'recognize', { query: { spot, job }, body: file, signal });
  let isOver = false;
  byId('working').hidden = false;
  byId('progress').removeAttribute('value');
  followProgress(job, () => isOver || signal.aborted);
  try {
    const reply = await asking;
    span = JSON.parse(reply.headers.get('X-Video-Span'));
    return await reply.json();
  } finally {
    isOver = true;
  }
}

async function followProgress(job, isOver) {
  while (!isOver()) {
    const progress = await ask('GET', 'progress', { query: { job } }).catch(() => null);
    if (progress && !isOver()) {
      const share = progress.stage === 'reading' && progress.done / progress.seconds;
      if (share) byId('progress').value = share;
      const words = `${STAGES[progress.stage]} ${file.name}…`;
      byId('video-status').textContent = share ? `${words} ${percent(share)}` : words;
    }
    await sleep(PROGRESS_SECONDS);
  }
}

function showRecord({ glosses: found, reason }, areRivals) {
  const summary = areRivals ? 'the likeliest first' : `${counted(found.length, 'sign')} found`;
  const outcome = found.length ? summary : reason ?? 'no known sign was found';
  show(found, `${file.name}: ${outcome}. ${REMEDIES[reason] ?? ''}`);
}

function offerAgain(status) {
  upload?.abort();
  show([], status);
  byId('read-again').hidden = false;
}

function show(found, status) {
  glosses = found;
  byId('working').hidden = byId('read-again').hidden = true;
  byId('video-status').textContent = status;
  byId('timed').replaceChildren(...glosses.map((timed) => {
    // Just inside the gloss, as a browser rounds the time that it is given.
    const onclick = () => { player.currentTime = clockStart() + timed.start + 0.001; };
    return make('li', {}, make('button', { className: 'entry', onclick }, ...glossCells(timed)));
  }));
  byId('saving').hidden = false;
  for (const button of formatButtons) button.hidden = !glosses.length;
  current = null;
  followPlayer();
}

/** Glosses count from the video's start. Some browsers do too, and others keep the file's clock. */
function clockStart() {
  const [start, end] = span;
  return player.duration > end - start / 2 ? start : 0;
}

function followPlayer() {
  const time = player.currentTime - clockStart();
  const place = glosses.findIndex(({ start, end }) => start <= time && time < end);
  if (place === current) return;
  current = place;
  byId('player-caption').replaceChildren(place < 0 ? '' : fitted(glossText(glosses[place].gloss)));
  byId('timed').querySelectorAll('button').forEach((button, index) => {
    button.ariaCurrent = index === place;
  });
}

// `timeupdate` comes only four times a second, which is too rough for a sign.
function followWhilePlaying() {
  followPlayer();
  if (!player.paused) requestAnimationFrame(followWhilePlaying);
}

const formatButtons = byId('saving').querySelectorAll('button[value]');
for (const button of formatButtons) {
  button.onclick = () => saveGlosses(glosses, file, button.value).then(
    () => notify('video'),
    (error) => notify('video', `Nothing was saved. ${error.message}`),
  );
}
byId('save-video').onclick = () => download(file, file.name);
byId('choose').onclick = async () => openVideo(...await chooseFiles('video/*,.mkv'));
byId('one-sign').onchange = () => file && recognize();
byId('read-again').onclick = recognize;
byId('cancel').onclick = () => {
  offerAgain(`${file.name}: cancelled.`);
  byId('read-again').focus();
};
document.addEventListener('model', () => {
  if (!file || health.revision === revision) return;
  records = new Map();
  offerAgain(`The model has changed since ${file.name} was read.`);
});
player.onplay = followWhilePlaying;
player.ontimeupdate = followPlayer;
player.onerror = showUnplayable;
// Where only the sound can be decoded, there is no error, and a black picture.
player.onloadedmetadata = () => player.videoWidth || showUnplayable();

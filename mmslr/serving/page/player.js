// A video with its timed glosses.

import { byId, counted, glossCells, glossText, make, notify } from './dom.js';
import { download, saveGlosses } from './saving.js';
import { call, health } from './server.js';

const player = byId('player');
let file = null;
let glosses = [];
let current = -1; // the gloss that is being played
let upload = null;

export function openVideo(chosen) {
  file = chosen;
  URL.revokeObjectURL(player.src);
  player.src = URL.createObjectURL(file);
  showPlayer(true);
  recognize();
}

function showPlayer(isShown) {
  player.hidden = !isShown;
  byId('player-cover').hidden = isShown;
}

async function recognize() {
  upload?.abort();
  const { signal } = upload = new AbortController();
  const spot = health.spots && !byId('one-sign').checked;
  notify('video');
  show([], `Reading ${file.name}…`);
  try {
    if (file.size > health.limits.upload_bytes) {
      const most = health.limits.upload_bytes / 1e6;
      throw new Error(`That is past the limit of ${most} MB. Split or reduce it.`);
    }
    const reply = await call('POST', 'recognize', { query: { spot }, body: file, signal });
    const found = (await reply.json()).glosses;
    const areRivals = health.kind === 'isolated' && !spot;
    const summary = areRivals ? 'the likeliest first' : `${counted(found.length, 'sign')} found`;
    show(found, `${file.name}: ${found.length ? summary : 'no known sign was found'}.`);
  } catch (error) {
    if (signal.aborted) return;
    show([], '');
    notify('video', `${file.name}: ${error.message}`);
  }
}

function show(found, status) {
  glosses = found;
  byId('video-status').textContent = status;
  byId('timed').replaceChildren(...glosses.map((timed) => {
    // Just inside the gloss, as a browser rounds the time that it is given.
    const onclick = () => { player.currentTime = timed.start + 0.001; };
    return make('li', {}, make('button', { className: 'entry', onclick }, ...glossCells(timed)));
  }));
  byId('saving').hidden = false;
  for (const button of formatButtons) button.hidden = !glosses.length;
  current = null;
  followPlayer();
}

function followPlayer() {
  const time = player.currentTime;
  const place = glosses.findIndex(({ start, end }) => start <= time && time < end);
  if (place === current) return;
  current = place;
  byId('player-caption').replaceChildren(place < 0 ? '' : glossText(glosses[place].gloss));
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
    (error) => notify('video', error.message),
  );
}
byId('save-video').onclick = () => download(file, file.name);
byId('choose').onclick = () => byId('file').click();
byId('file').onchange = ({ target }) => {
  if (target.files.length) openVideo(target.files[0]);
  target.value = ''; // so that the same file can be chosen again
};
byId('one-sign').onchange = () => file && recognize();
player.onplay = followWhilePlaying;
player.ontimeupdate = followPlayer;
player.onerror = () => {
  showPlayer(false);
  byId('player-hint').textContent = `This browser cannot play ${file.name}.`;
};

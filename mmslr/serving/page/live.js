// Captions while the camera is on, and the list of them.

import * as camera from './camera.js';
import { showCue, showResult } from './cues.js';
import { byId, fitted, glossCells, glossText, make } from './dom.js';
import { currentLesson } from './lesson.js';
import { health } from './server.js';
import { Session } from './session.js';
import { hideBody, showBody } from './skeleton.js';

const CAPTION_SECONDS = 8;
const MOST_LISTED = 500;
const PACE_FRAMES = 12; // over which the frame rate is counted
const EMPTY_SECONDS = 1; // with nobody in view, after which the page says so

let session = null;
let recording = null;

function follow() {
  let model;
  let times = [];
  let seenAt = null;
  let signer;
  // After the camera restarts, this session's last messages can come while the next one runs.
  const own = new Session(camera.picture, {
    wantsTakes: () => currentLesson() !== null,
    ready(message) {
      model = message;
    },
    take(message) {
      if (session === own) currentLesson()?.receive(message);
    },
    update(message, frame) {
      message.settled.forEach(addGloss);
      if (session !== own) return;
      byId('tentative').replaceChildren(...message.tentative.map(({ gloss }) => caption(gloss)));
      keepOneLine();
      if (message.points) showBody(message, model.bones, frame);
      if (seenAt === null || !message.in_view || Object.values(message.in_view).includes(true)) {
        seenAt = message.time;
      }
      signer = message.signer;
      prompt(signer, message.time - seenAt > EMPTY_SECONDS);
      times.push(message.time);
      if (times.length > PACE_FRAMES) {
        showPace(PACE_FRAMES / (message.time - times[0]), model.rate);
        times = [message.time];
      }
    },
    finished(message) {
      message.settled.forEach(addGloss);
    },
    closed() {
      if (session && session !== own) return;
      if (signer === 'signing' && currentLesson()) showResult('bad', 'That take was not saved.');
      signer = undefined;
      hideBody();
      showCue(camera.isOn() && currentLesson() ? 'Waiting for the server' : '');
      byId('tentative').replaceChildren();
      byId('pace').replaceChildren();
    },
  });
  return own;
}

function prompt(signer, isEmpty) {
  const words = currentLesson()?.cue(signer) ?? (recording ? 'Recording' : '');
  if (isEmpty) showCue('Nobody in view', recording !== null);
  else showCue(words, words === 'Recording');
}

const caption = (gloss) => fitted(glossText(gloss));

function addGloss(timed) {
  const shown = caption(timed.gloss);
  byId('settled').append(shown);
  setTimeout(() => shown.remove(), 1000 * CAPTION_SECONDS);
  keepOneLine();

  const list = byId('transcript');
  list.append(make('li', { className: 'entry' }, ...glossCells(timed)));
  if (list.children.length > MOST_LISTED) list.firstChild.remove();
  list.scrollTop = list.scrollHeight;
}

/** Older captions and then guesses make room, so that none runs off the edge of the screen. */
function keepOneLine() {
  const older = [...byId('settled').children].slice(0, -1);
  const guesses = [...byId('tentative').children];
  for (const spare of [...older, ...guesses.reverse()]) {
    const shown = byId('captions').querySelectorAll('bdi');
    const [first, last] = [shown[0], shown[shown.length - 1]];
    if (last.offsetTop < first.offsetTop + first.offsetHeight - 1) return;
    spare.remove();
  }
}

function showPace(reached, wanted) {
  const [some, all] = [reached, wanted].map((rate) => Number(rate.toPrecision(2)));
  const keepsUp = reached > 0.85 * wanted;
  byId('pace').textContent = keepsUp ? `${all} frames/s` : `Skipping: ${some} of ${all} frames/s`;
}

/** Starts or ends a recording. The document gets it in a `video` event. */
async function toggleRecording() {
  if (!recording && !await camera.start()) return;
  if (recording) {
    recording.abort();
    return;
  }
  recording = new AbortController();
  showRecording(true);
  const video = await camera.record(recording.signal, health.limits);
  recording = null;
  showRecording(false);
  const name = `recording.${video.type.includes('mp4') ? 'mp4' : 'webm'}`;
  const detail = new File([video], name, { type: video.type });
  document.dispatchEvent(new CustomEvent('video', { detail }));
}

function showRecording(isOn) {
  byId('record-video').textContent = isOn ? 'Stop recording' : 'Record a video';
  byId('record-video').classList.toggle('recording', isOn);
  showCue(isOn ? 'Recording' : '', isOn);
}

function restart() {
  session?.finish();
  session = camera.isOn() ? follow() : null;
  hideBody();
}

function clear() {
  byId('transcript').replaceChildren();
  byId('settled').replaceChildren();
}

// Teaching only adds to a model. The glosses of any other model would be taken for this one's.
let model = null;
document.addEventListener('model', () => {
  const now = health.teaching ? health.started : health.revision;
  if (model !== null && now !== model) clear();
  model = now;
});
document.addEventListener('camera', restart);
document.addEventListener('view', () => recording?.abort());
byId('record-video').onclick = toggleRecording;
byId('clear').onclick = clear;

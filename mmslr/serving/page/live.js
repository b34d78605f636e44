// Captions while the camera is on, and the list of them.

import * as camera from './camera.js';
import { byId, glossCells, glossText, make } from './dom.js';
import { health } from './server.js';
import { Session } from './session.js';
import { hideBody, showBody } from './skeleton.js';

const CAPTION_SECONDS = 8;
const MOST_LISTED = 500;
const PACE_FRAMES = 12; // over which the frame rate is counted

let session = null;
let recording = null;

function follow() {
  let model;
  let times = [];
  return new Session(camera.picture, {
    ready(message) {
      model = message;
    },
    update(message, frame) {
      message.settled.forEach(addGloss);
      if (!camera.isOn()) return;
      byId('tentative').replaceChildren(...message.tentative.map(({ gloss }) => glossText(gloss)));
      if (message.points) showBody(message, model.bones, frame);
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
      hideBody();
      byId('tentative').replaceChildren();
      byId('pace').replaceChildren();
    },
  });
}

function addGloss(timed) {
  const caption = glossText(timed.gloss);
  byId('settled').append(caption);
  setTimeout(() => caption.remove(), 1000 * CAPTION_SECONDS);

  const list = byId('transcript');
  list.append(make('li', { className: 'entry' }, ...glossCells(timed)));
  if (list.children.length > MOST_LISTED) list.firstChild.remove();
  list.scrollTop = list.scrollHeight;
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
  const video = await camera.record(health.limits.video_seconds - 5, recording.signal, 'Recording');
  recording = null;
  showRecording(false);
  const name = `recording.${video.type.includes('mp4') ? 'mp4' : 'webm'}`;
  const detail = new File([video], name, { type: video.type });
  document.dispatchEvent(new CustomEvent('video', { detail }));
}

function showRecording(isOn) {
  byId('record-video').textContent = isOn ? 'Stop recording' : 'Record a video';
  byId('record-video').classList.toggle('recording', isOn);
}

document.addEventListener('camera', () => {
  session?.finish();
  session = camera.isOn() ? follow() : null;
  hideBody();
});
document.addEventListener('view', () => recording?.abort());
byId('record-video').onclick = toggleRecording;
byId('clear').onclick = () => {
  byId('transcript').replaceChildren();
  byId('settled').replaceChildren();
};

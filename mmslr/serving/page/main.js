// The views. The document gets a `view` event when one is shown.

import * as camera from './camera.js';
import { byId, counted, notify } from './dom.js';
import './live.js';
import { openVideo } from './player.js';
import './practice.js';
import { health, watchServer } from './server.js';
import './teach.js';

const viewButtons = [...document.querySelectorAll('nav button')];

function showView(view) {
  for (const button of viewButtons) button.ariaCurrent = button.value === view;
  for (const part of document.querySelectorAll('[data-views]')) {
    part.hidden = !part.dataset.views.split(' ').includes(view);
  }
  for (const topic of ['camera', 'teach', 'video']) notify(topic);
  // A camera is never on out of sight.
  if (view === 'video') camera.stop();
  else byId('player').pause();
  document.dispatchEvent(new Event('view'));
}

function showVideo(file) {
  showView('video');
  byId('choose').focus({ preventScroll: true });
  openVideo(file);
}

function showModel() {
  const signs = counted(health.vocabulary_size, 'sign');
  const known = health.teaching ? `${signs} taught` : `${signs}, ${health.kind}`;
  byId('model').textContent = health.ready ? known : 'No signs taught yet';
  byId('show-teach').hidden = !health.teaching;
  byId('show-practice').hidden = byId('show-lookup').hidden = !health.cuts_takes;
  byId('one-sign-label').hidden = !health.spots;
  const current = viewButtons.find((button) => button.ariaCurrent === 'true');
  if (!current || current.hidden) showView(health.teaching ? 'teach' : 'live');
}

function acceptDrops() {
  const mark = (isOver) => document.body.classList.toggle('dragging', isOver);
  addEventListener('dragover', (event) => {
    if (!event.dataTransfer.types.includes('Files')) return;
    event.preventDefault();
    mark(true);
  });
  addEventListener('dragleave', () => mark(false));
  addEventListener('drop', (event) => {
    mark(false);
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    showVideo(event.dataTransfer.files[0]);
  });
}

function start() {
  for (const button of viewButtons) button.onclick = () => showView(button.value);
  document.addEventListener('video', ({ detail }) => showVideo(detail));
  byId('start-camera').disabled = byId('record-video').disabled = false;
  acceptDrops();
}

document.addEventListener('model', showModel);
document.addEventListener('model', start, { once: true });
watchServer();

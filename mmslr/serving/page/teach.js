// Teaching: a countdown, a short recording, and the list of known signs.

import * as camera from './camera.js';
import { byId, counted, glossText, make, notify, sleep } from './dom.js';
import { call, health, reachServer } from './server.js';

const COUNTDOWN = ['3', '2', '1'];
const COUNT_SECONDS = 0.7;
const EXAMPLE_SECONDS = 3;

const button = byId('record-example');
let lesson = null; // an AbortController, from the countdown until the server has answered

async function teach(gloss) {
  lesson = new AbortController();
  report('');
  showStep('Cancel');
  const video = await recordExample(lesson.signal);
  if (video) {
    showStep('Learning…');
    if (!health.ready) report('After a new install, the first sign takes about half a minute.');
    const isLearned = await change('POST', { query: { gloss }, body: video });
    if (isLearned) report(`Learned ${gloss}. Record it again, or sign it to try it.`);
  }
  lesson = null;
  showStep('Record');
}

/** The video, or null if it was cancelled or the camera is off. */
async function recordExample(signal) {
  await camera.start();
  const goesOn = () => camera.isOn() && !signal.aborted;
  if (goesOn()) camera.picture.scrollIntoView({ block: 'nearest' });
  for (const count of COUNTDOWN) {
    if (!goesOn()) break;
    camera.showCue(count);
    await sleep(COUNT_SECONDS);
  }
  camera.showCue('');
  const video = goesOn() && await camera.record(EXAMPLE_SECONDS, signal, 'Sign now');
  return goesOn() ? video : null;
}

function showStep(words) {
  button.textContent = words;
  button.classList.toggle('recording', words === 'Cancel');
  // A button that is really disabled would lose the keyboard's focus.
  button.ariaDisabled = words === 'Learning…';
}

function report(words) {
  notify('teach');
  byId('teach-status').textContent = words;
}

/** Resolves to whether the server took the change. */
async function change(method, options) {
  try {
    await call(method, 'signs', options);
  } catch (error) {
    report('');
    notify('teach', error.message);
    return false;
  }
  await reachServer();
  return true;
}

async function forget(gloss, examples) {
  if (!confirm(`Remove ${gloss}, with its ${counted(examples, 'recording')}?`)) return;
  report('');
  if (await change('DELETE', { query: { gloss } })) report(`Removed ${gloss}.`);
  byId('gloss').focus();
}

function signEntry({ gloss, examples }) {
  const remove = { ariaLabel: `Remove ${gloss}`, onclick: () => forget(gloss, examples) };
  return make('li', { className: 'entry' },
    glossText(gloss),
    make('small', {}, counted(examples, 'recording')),
    make('button', remove, 'Remove'));
}

document.addEventListener('health', async () => {
  if (!health.teaching) return;
  byId('gloss').maxLength = health.limits.gloss_characters;
  try {
    const { signs } = await (await call('GET', 'signs')).json();
    byId('signs').replaceChildren(...signs.map(signEntry));
  } catch (error) {
    notify('teach', error.message);
  }
});
byId('teach').onsubmit = (event) => {
  event.preventDefault();
  if (lesson) lesson.abort();
  else teach(byId('gloss').value.trim());
};
addEventListener('keydown', ({ key }) => key === 'Escape' && lesson?.abort());
document.addEventListener('view', () => lesson?.abort());

// Teaching: several takes from one press, or from video files.

import { showResult } from './cues.js';
import { byId, chooseFiles, counted, notify } from './dom.js';
import { currentLesson, endLesson, Lesson } from './lesson.js';
import { ask, checkServer, health } from './server.js';
import { openSign } from './signlist.js';
import { doubtOf } from './signs.js';

// Takes that the server never judged. They are kept until it has, or the page is closed.
let unsaved = [];

async function teach(typed, wanted) {
  const saved = [];
  const lesson = new Lesson(byId('record-example'),
    () => `Sign now: ${saved.length + 1} of ${wanted}`);
  report('');
  for await (const body of lesson.takes()) {
    try {
      saved.push(await save(typed, body));
    } catch (error) {
      showResult('bad', `Not saved. ${error.message}`);
      if (mayPass(error)) showUnsaved([...unsaved, { typed, body }]);
      else notify('teach', `A take of ${typed} was not saved. ${error.message}`);
      break;
    }
    const take = saved.at(-1);
    if (doubtOf(take)) showResult('doubt', `Take ${take.number} ${doubtOf(take)}`);
    else if (saved.length < wanted) showResult('good', `${saved.length} of ${wanted} saved`);
    else showResult('good', `Learned ${take.gloss}`);
    reportSaved(typed, saved);
    if (saved.length === wanted) return;
  }
  report(`Stopped, with ${saved.length} of ${counted(wanted, 'take')} of ${typed} saved.`);
}

async function save(typed, body) {
  const take = await ask('POST', 'takes', { query: { gloss: typed }, ...body });
  openSign(take.gloss);
  checkServer();
  return take;
}

/** No answer, an old token, a busy server or a full one: the take itself may be good. */
const mayPass = ({ status }) => [undefined, 401, 408, 409, 500, 503].includes(status);

function reportSaved(typed, takes) {
  const { gloss } = takes[0];
  const joined = gloss === typed ? '' : ` “${typed}” joined ${gloss}.`;
  report(`Saved ${counted(takes.length, 'take')} of ${gloss}.${joined}`);
}

function report(words) {
  byId('teach-status').textContent = words;
}

function showUnsaved(takes) {
  unsaved = takes;
  const names = [...new Set(takes.map(({ typed }) => typed))].join(', ');
  byId('unsaved').hidden = !takes.length;
  const words = `Not saved: ${counted(takes.length, 'take')} of ${names}.`;
  byId('unsaved').firstElementChild.textContent = words;
}

async function saveAgain() {
  const takes = unsaved;
  showUnsaved([]);
  notify('teach');
  for (const take of takes) {
    try {
      reportSaved(take.typed, [await save(take.typed, take.body)]);
    } catch (error) {
      notify('teach', `A take of ${take.typed} was not saved. ${error.message}`);
      if (mayPass(error)) showUnsaved([...unsaved, take]);
    }
  }
}

async function addVideos() {
  if (!byId('gloss').reportValidity()) return;
  const typed = byId('gloss').value.trim();
  const saved = [];
  const faults = [];
  for (const file of await chooseFiles('video/*,.mkv', true)) {
    report(`Reading ${file.name}…`);
    try {
      saved.push(await save(typed, { body: file }));
    } catch (error) {
      faults.push(`${file.name} was not saved. ${error.message}`);
    }
  }
  if (saved.length) reportSaved(typed, saved);
  else report('');
  notify('teach', faults.join(' '));
}

byId('teach').onsubmit = (event) => {
  event.preventDefault();
  notify('teach');
  teach(byId('gloss').value.trim(), byId('take-count').valueAsNumber);
};
// Stopping must work whatever the form holds by then.
byId('record-example').onclick = (event) => {
  if (!currentLesson()) return;
  event.preventDefault();
  endLesson();
};
byId('save-again').onclick = saveAgain;
byId('add-videos').onclick = addVideos;
addEventListener('beforeunload', (event) => unsaved.length && event.preventDefault());
document.addEventListener('model', () => {
  byId('record-example').disabled = !health.cuts_takes;
  if (!health.cuts_takes) report('The encoder of these signs reads pictures. Use Add videos.');
  byId('gloss').maxLength = health.limits.gloss_characters;
});

// Large words on the picture, for a signer who stands back. Nothing may depend on sound.

import { byId, fitted } from './dom.js';

const RESULT_SECONDS = 4;
const MARKS = { good: '✓', doubt: '?', bad: '✕' };

let timer;

/** What to do now. While `isRecording`, the picture has a red edge. */
export function showCue(words, isRecording = false) {
  // A screen reader would read the same words again.
  if (byId('cue').textContent !== words) byId('cue').textContent = words;
  fitted(byId('cue'));
  byId('camera-screen').classList.toggle('recording', isRecording);
}

/** What came of a take. `kind` is good, doubt or bad. */
export function showResult(kind, words) {
  clearTimeout(timer);
  byId('result').dataset.kind = kind;
  byId('result').textContent = `${MARKS[kind]} ${words}`;
  fitted(byId('result'));
  timer = setTimeout(hideResult, 1000 * RESULT_SECONDS);
}

export function hideResult() {
  byId('result').textContent = '';
}

// A lesson is one press of a button, and then take after take with no hand on the keyboard.

import * as camera from './camera.js';
import { hideResult, showResult } from './cues.js';

const PROMPTS = { nobody: 'Nobody in view', unready: 'Lower your hands', signing: 'Recording' };

let current = null;

export class Lesson {
  #button;
  #label;
  #invite;
  #takes = [];
  #wake = () => {};
  // The hand that pressed the button may still be up, and must not count as a take.
  #hasBeenReady = false;
  #isBusy = false;

  /** `button` ends it. `invite()` gives the words that ask for the next take. */
  constructor(button, invite) {
    endLesson();
    hideResult();
    current = this;
    [this.#button, this.#label, this.#invite] = [button, button.textContent, invite];
    button.textContent = 'Stop';
    button.classList.add('recording');
  }

  /** Yields each take as the body of a request, until the lesson ends or the caller breaks off. */
  async* takes() {
    try {
      if (!await camera.start()) return;
      camera.picture.scrollIntoView({ block: 'nearest' });
      while (current === this) {
        if (!this.#takes.length) await new Promise((wake) => { this.#wake = wake; });
        this.#isBusy = true;
        if (this.#takes.length) yield { json: { landmarks: this.#takes.shift() } };
        this.#isBusy = false;
      }
    } finally {
      if (current === this) endLesson();
    }
  }

  /** The words for the picture, given the server's word for what the signer does. */
  cue(signer) {
    this.#hasBeenReady ||= signer === 'ready';
    if (signer === 'signing' && !this.#hasBeenReady) return PROMPTS.unready;
    return PROMPTS[signer] ?? (this.#isBusy ? 'One moment' : this.#invite());
  }

  receive({ landmarks, fault }) {
    if (!this.#hasBeenReady) return;
    if (fault) showResult('bad', `${fault} Once more.`);
    else this.#takes.push(landmarks);
    if (!fault) this.#wake();
  }

  end() {
    this.#button.textContent = this.#label;
    this.#button.classList.remove('recording');
    this.#takes = [];
    this.#wake();
  }
}

export const currentLesson = () => current;

export function endLesson() {
  const ended = current;
  current = null;
  ended?.end();
}

document.addEventListener('view', endLesson);
document.addEventListener('camera', () => camera.isOn() || endLesson());
addEventListener('keydown', ({ key }) => key === 'Escape' && endLesson());

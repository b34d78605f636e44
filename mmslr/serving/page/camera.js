// The camera. The document gets a `camera` event when it starts or stops.

import { byId, notify } from './dom.js';

const SIZE = { width: { ideal: 640 }, height: { ideal: 480 } };
const FRONT = { facingMode: 'user' };
const BITS_PER_SECOND = 2_500_000;
const FAULTS = {
  NotAllowedError: 'The camera was refused. Allow it for this page in the browser, and try again.',
  NotFoundError: 'No camera was found. Plug one in, or open a file under Video.',
  NotReadableError: 'The camera does not start. Close any other program that uses it.',
};

export const picture = byId('camera');
let starting = null;
let lastChoice = FRONT;

export const isOn = () => picture.srcObject !== null;
const track = () => picture.srcObject.getVideoTracks()[0];

/** Resolves to whether the camera is on. If it is not, the user has been told why. */
export async function start(choice = lastChoice) {
  if (!isOn()) await (starting ??= open(choice).finally(() => { starting = null; }));
  return isOn();
}

async function open(choice) {
  if (!navigator.mediaDevices) {
    notify('camera', 'A browser gives the camera only to localhost or to HTTPS. '
      + 'Start mmslr serve without --http, or open a file under Video.');
    return;
  }
  try {
    const video = { ...SIZE, ...choice };
    picture.srcObject = await navigator.mediaDevices.getUserMedia({ video });
    await picture.play();
    lastChoice = choice;
  } catch (error) {
    lastChoice = FRONT;
    stop();
    notify('camera', FAULTS[error.name] ?? `The camera does not start: ${error.message}`);
    return;
  }
  notify('camera');
  track().onended = () => {
    stop();
    notify('camera', 'The camera has stopped. Check that it is plugged in, and start it again.');
  };
  // Only what is shown is mirrored. The server gets the picture as it is.
  const facesAway = track().getSettings().facingMode === 'environment';
  byId('camera-screen').classList.toggle('mirrored', !facesAway);
  announce();
  byId('switch-camera').hidden = (await cameraIds()).length < 2;
}

export function stop() {
  if (!isOn()) return;
  track().stop();
  picture.srcObject = null;
  announce();
}

function announce() {
  // The button that was pressed goes away, so its opposite takes the focus.
  const hadFocus = document.activeElement.closest('.stage');
  byId('camera-cover').hidden = isOn();
  byId('camera-controls').hidden = !isOn();
  if (hadFocus) byId(isOn() ? 'stop-camera' : 'start-camera').focus({ preventScroll: true });
  document.dispatchEvent(new Event('camera'));
}

async function cameraIds() {
  const devices = await navigator.mediaDevices.enumerateDevices();
  return devices.filter(({ kind }) => kind === 'videoinput').map(({ deviceId }) => deviceId);
}

async function switchCamera() {
  const current = track().getSettings().deviceId;
  const ids = await cameraIds();
  stop();
  await start({ deviceId: { exact: ids[(ids.indexOf(current) + 1) % ids.length] } });
}

/** Resolves to the video, at the signal, when the camera stops, or just within the `limits`. */
export function record(signal, limits) {
  // Left to itself, Safari records at 10 Mbit/s. A browser may also overshoot what it is told.
  const recorder = new MediaRecorder(picture.srcObject, { videoBitsPerSecond: BITS_PER_SECOND });
  const end = () => recorder.state === 'inactive' || recorder.stop();
  const pieces = [];
  recorder.ondataavailable = ({ data }) => {
    pieces.push(data);
    if (new Blob(pieces).size > 0.9 * limits.upload_bytes) end();
  };
  const timer = setTimeout(end, 1000 * (limits.video_seconds - 5));
  signal.addEventListener('abort', end);
  recorder.start(1000);
  return new Promise((resolve) => {
    recorder.onstop = () => {
      clearTimeout(timer);
      resolve(new Blob(pieces, { type: pieces[0]?.type }));
    };
  });
}

// A camera is never on out of sight, where a browser would also starve it of frames.
let wasOn = false;
document.addEventListener('visibilitychange', async () => {
  if (document.hidden) {
    await starting;
    wasOn = document.hidden && isOn();
    if (wasOn) stop();
  } else if (wasOn && picture.offsetParent) {
    start();
  }
});
byId('start-camera').onclick = () => start();
byId('stop-camera').onclick = stop;
byId('switch-camera').onclick = switchCamera;

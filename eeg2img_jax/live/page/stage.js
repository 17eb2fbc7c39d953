// Shows a block of pictures, and reports when each appeared.

import { byId, setText } from "./dom.js";
import { commandTime, on, send } from "./link.js";

const LEAD_MS = 2000;
const nextFrame = () => new Promise(requestAnimationFrame);
let current = null; // the block being shown

// Some browsers report when an image reached the screen. That holds even if the frame came late.
const REPORTS_PAINT = PerformanceObserver.supportedEntryTypes.includes("element");
const unreported = new Map();
let pictures = 0;

function report(id, paintedAt) {
  if (!unreported.has(id)) return;
  const { trial, estimate } = unreported.get(id);
  unreported.delete(id);
  send("shown", { trial, time: commandTime(paintedAt || estimate) });
}

if (REPORTS_PAINT) {
  new PerformanceObserver((list) => {
    for (const entry of list.getEntries()) report(entry.identifier, entry.renderTime);
  }).observe({ type: "element" });
}

async function showImage(image, trial) {
  const id = String(pictures++);
  const shown = { trial, estimate: performance.now() };
  unreported.set(id, shown);
  image.setAttribute("elementtiming", id);
  byId("slot").replaceChildren(image);
  // The next frame begins as this one goes to the screen.
  shown.estimate = await nextFrame();
  setTimeout(report, REPORTS_PAINT ? 1000 : 0, id);
  return shown.estimate;
}

export function halt() {
  current = null;
  unreported.clear();
  byId("slot").replaceChildren();
  byId("stage").hidden = true;
}

function end() {
  for (const id of unreported.keys()) report(id);
  if (current) send("end");
  halt();
}

async function load({ picture, label }) {
  const image = Object.assign(new Image(), { src: `picture/${picture}`, alt: label });
  await image.decode();
  return image;
}

// Ends within the frame before the one that is nearest to `time`: what is drawn now appears then.
async function frameBefore(time, block) {
  while (current === block && (await nextFrame()) < time - 1.5 * block.frameMs);
  return current === block;
}

async function frameLength() {
  const times = [];
  while (times.length < 16) times.push(await nextFrame());
  return times.slice(1).map((time, place) => time - times[place]).sort((a, b) => a - b)[7];
}

async function present(block) {
  const images = [];
  for (const trial of block.trials) images.push(await load(trial));
  block.frameMs = await frameLength();
  let due = performance.now() + LEAD_MS;
  for (const [place, trial] of block.trials.entries()) {
    // The browser may have dropped the decoded pixels since.
    await images[place].decode();
    if (!(await frameBefore(due, block))) return;
    const onset = await showImage(images[place], place);
    if (!(await frameBefore(onset + 1000 * block.show, block))) return;
    byId("slot").replaceChildren();
    due = onset + 1000 * (block.show + trial.pause);
  }
  if (await frameBefore(due + 1000, block)) end();
}

on("block", (block) => {
  current = block;
  setText("problem", "");
  byId("stage").hidden = false;
  byId("stage").classList.toggle("alone", byId("result").hidden);
  present(block).catch(() => {
    setText("problem", "A picture could not be loaded. Check that the folder of pictures is still there.");
    end();
  });
});
on("halt", halt);

on("study", ({ ready, shown, total, seconds }) => {
  const length = seconds < 90 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`;
  const next = `The next block takes ${length}. Sit still and keep your eyes on the cross; Esc pauses.`;
  const opening = shown ? `${shown} of ${total} pictures shown. Rest as long as you like.` : "Check the signal first.";
  byId("study").hidden = false;
  byId("instruction").textContent = seconds ? `${opening} ${next}` : `${shown} of ${total} pictures shown.`;
  Object.assign(byId("progress"), { max: total, value: shown });
  Object.assign(byId("begin"), { disabled: !ready, textContent: shown ? "Continue" : "Start" });
  if (ready) byId("begin").focus({ preventScroll: true });
});

byId("begin").onclick = () => send("begin");
addEventListener("keydown", ({ key }) => key === "Escape" && end());
// A hidden tab draws no frames.
document.addEventListener("visibilitychange", () => document.hidden && end());

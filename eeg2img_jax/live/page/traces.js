// Each channel's last seconds, and its contact.

import { byId, element, setText } from "./dom.js";
import { on } from "./link.js";

const STEPS_UV = [20, 50, 100, 200, 500, 1000, 5000];
const ADVICE = {
  flat: "Flat: the electrode is off, or the amplifier is at its limit.",
  mains: "Mains: press or wet the electrode, and move away from power cables.",
  noisy: "Noisy: move hair aside, reseat the electrode, and relax the jaw.",
};

let rowUv = 0;

function draw(traces, points) {
  const canvas = byId("traces");
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => side * devicePixelRatio);
  const context = Object.assign(canvas, { width, height }).getContext("2d");
  const row = height / traces.length;
  context.strokeStyle = getComputedStyle(canvas).color;
  context.lineWidth = devicePixelRatio;
  traces.forEach((trace, channel) => {
    context.beginPath();
    trace.forEach((value, place) => {
      const level = Math.max(-0.5, Math.min(0.5, value / rowUv));
      context.lineTo((width * (points - trace.length + place)) / (points - 1), row * (channel + 0.5 - level));
    });
    context.stroke();
  });
}

on("traces", ({ channels, traces, points, contact, spread, dropouts }) => {
  const usual = [...spread].sort((a, b) => a - b)[(spread.length - 1) >> 1];
  // The scale stays while it serves, or it would flicker between two steps.
  if (rowUv < 4 * usual || rowUv > 20 * usual) rowUv = STEPS_UV.find((step) => step >= 6 * usual) ?? STEPS_UV.at(-1);
  byId("signal").hidden = false;
  byId("signal").style.setProperty("--row", `${Math.max(20, Math.min(72, 380 / channels.length))}px`);
  byId("names").replaceChildren(...channels.map((name) => element("span", name)));
  byId("contacts").replaceChildren(
    ...contact.map((state, row) => element("span", state === "silent" ? state : `${state} ${Math.round(spread[row])} µV`, state)),
  );
  const lost = dropouts ? ` Gaps in the signal: ${dropouts}.` : "";
  setText("scale", `The last 5 s; a row spans ${rowUv} µV. Contact is judged from the signal.${lost}`);
  const faults = Object.keys(ADVICE).filter((state) => contact.includes(state));
  setText("advice", faults.map((state) => ADVICE[state]).join(" "));
  draw(traces, points);
});

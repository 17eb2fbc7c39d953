// The newest decision: its picture, its probabilities, and the trials before it.

import { byId, element, setText } from "./dom.js";
import { on } from "./link.js";

const REMEMBERED = 8;
let last = null;

const percent = (share) => (share > 0.995 ? ">99%" : `${Math.round(100 * share)}%`);

function bar([name, share]) {
  const fill = element("i");
  fill.style.setProperty("--share", `${100 * share}%`);
  return [element("span", name), fill, element("span", percent(share))];
}

function remember({ picture, answer, label }) {
  const isWrong = answer !== null && label !== null && answer !== label;
  const figure = element("figure", "", isWrong ? "wrong" : answer === null ? "doubtful" : "");
  if (picture) figure.append(Object.assign(new Image(), { src: picture, alt: "" }));
  figure.append(element("figcaption", isWrong ? `${answer}, not ${label}` : (answer ?? "not sure")));
  byId("history").prepend(figure);
  byId("history").children[REMEMBERED]?.remove();
}

on("model", ({ score, warning, draws, waiting }) => {
  byId("result").hidden = false;
  byId("frame").hidden = !draws;
  byId("evidence").textContent = waiting;
  setText("score", score);
  setText("warning", warning);
});

on("decision", (decision) => {
  if (last && last.trial !== decision.trial) remember(last);
  last = decision;
  byId("result").classList.toggle("unsure", decision.answer === null);
  byId("verdict").textContent = decision.answer ?? "not sure";
  byId("evidence").textContent = decision.evidence;
  byId("bars").replaceChildren(...decision.probabilities.flatMap(bar));
  if (decision.picture) Object.assign(byId("drawn"), { src: decision.picture, hidden: false });
  setText("tally", decision.tally);
});

import { byId, element } from "./dom.js";
import { on } from "./link.js";
import "./result.js";
import { halt } from "./stage.js";
import "./traces.js";

let hasEnded = false;

function showStatus({ text, alert = false, final = false }) {
  hasEnded = final;
  Object.assign(byId("status"), { textContent: text, className: alert ? "alert" : final ? "final" : "" });
}

on("status", showStatus);
on("job", ({ title }) => (document.title = byId("title").textContent = title));
on("notes", ({ notes }) => byId("notes").replaceChildren(...notes.map((note) => element("li", note))));
on("closed", () => {
  halt();
  byId("begin").disabled = true;
  document.body.classList.add("ended");
  if (!hasEnded) showStatus({ text: "The command has stopped. Run it again to go on.", alert: true });
});

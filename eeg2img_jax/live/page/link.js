// The socket to the command, and the command's clock.

const socket = new WebSocket(`ws://${location.host}/socket`);
const handlers = new Map();
const probes = [];

export const on = (kind, handler) => handlers.set(kind, handler);

export function send(kind, message = {}) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ kind, ...message }));
}

// The command read its clock after a probe was sent and before the answer came. The quickest way there and the
// quickest way back bound the offset, and need not be of the same probe.
const bounds = () => [Math.max(...probes.map(({ least }) => least)), Math.min(...probes.map(({ most }) => most))];

export function commandTime(milliseconds) {
  const [least, most] = bounds();
  return milliseconds / 1000 + (least + most) / 2;
}

on("clock", ({ sent, time }) => {
  probes.push({ least: time - performance.now() / 1000, most: time - sent / 1000 });
  // Bounds cross where one clock jumped, as when the computer slept. The older probes then go.
  const haveCrossed = ([least, most]) => least > most + 0.002;
  while (probes.length > 600 || haveCrossed(bounds())) probes.shift();
});

setInterval(() => send("clock", { sent: performance.now() }), 100);
socket.onmessage = ({ data }) => {
  const message = JSON.parse(data);
  handlers.get(message.kind)?.(message);
};
socket.onclose = () => handlers.get("closed")?.();

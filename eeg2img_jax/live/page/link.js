// The socket to the command, and the command's clock.

const socket = new WebSocket(`ws://${location.host}/socket`);
const handlers = new Map();
const probes = [];

export const on = (kind, handler) => handlers.set(kind, handler);

export function send(kind, message = {}) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ kind, ...message }));
}

// The quickest recent round trip bounds the error best.
export function commandTime(milliseconds) {
  const best = probes.reduce((a, b) => (a.trip <= b.trip ? a : b));
  return milliseconds / 1000 + best.offset;
}

on("clock", ({ sent, time }) => {
  const now = performance.now();
  probes.push({ trip: now - sent, offset: time - (sent + now) / 2000 });
  if (probes.length > 40) probes.shift();
});

setInterval(() => send("clock", { sent: performance.now() }), 200);
socket.onmessage = ({ data }) => {
  const message = JSON.parse(data);
  handlers.get(message.kind)?.(message);
};
socket.onclose = () => handlers.get("closed")?.();

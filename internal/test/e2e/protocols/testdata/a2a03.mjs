import assert from "node:assert/strict";
import { ClientFactory } from "a2a-js-sdk-0.3/client";

const client = await new ClientFactory().createFromUrl(process.env.URL);
const keyed = { serviceParameters: { Authorization: `Bearer ${process.env.KEY}` } };
const say = (text, { contextId, configuration, more = [] } = {}) => ({
  message: { kind: "message", messageId: crypto.randomUUID(), role: "user", contextId, parts: [{ kind: "text", text }, ...more] },
  configuration,
});

await assert.rejects(client.sendMessage(say("no key")), /401|UNAUTHORIZED/);
const contextId = crypto.randomUUID();
const file = { kind: "file", file: { name: "dot.png", mimeType: "image/png", bytes: Buffer.alloc(300_000, 0xfe).toString("base64") } };
const first = await client.sendMessage(say("héllo", { contextId, more: [{ kind: "data", data: { a: 1 } }, file] }), keyed);
assert.deepEqual([first.kind, first.status.state, first.contextId], ["task", "completed", contextId]);
const parts = [{ kind: "text", text: 'héllo\n\n{"a":1}' }, file];
assert.deepEqual(first.artifacts.flatMap((artifact) => artifact.parts), parts);
assert.deepEqual((await client.getTask({ id: first.id }, keyed)).artifacts, first.artifacts);

const events = [];
for await (const event of client.sendMessageStream(say("again", { contextId }), keyed)) events.push(event);
assert.equal(events[0].kind, "task");
assert.deepEqual(events.filter((event) => event.final), [events.at(-1)]);
assert.ok(events.every((event) => event.contextId === contextId));
const chunks = events.filter((event) => event.kind === "artifact-update" && event.artifact.name === "result");
assert.match(chunks.map((event) => event.artifact.parts[0].text).join(""), /User: héllo[^]*User: again$/);

const long = "{é}\n".repeat(50_000) + "end";
assert.equal((await client.sendMessage(say(long), keyed)).artifacts[0].parts[0].text, long);
let streamed = "";
for await (const event of client.sendMessageStream(say(long), keyed)) streamed += event.artifact?.parts[0].text ?? "";
assert.equal(streamed, long);

const held = await client.sendMessage(say("hold", { configuration: { blocking: false } }), keyed);
let last;
for await (const event of client.resubscribeTask({ id: held.id }, keyed)) {
  if (!last) assert.equal((await client.cancelTask({ id: held.id }, keyed)).status.state, "canceled");
  last = event;
}
assert.deepEqual([last.status.state, last.final], ["canceled", true]);

const { status } = await client.sendMessage(say("fail"), keyed);
assert.deepEqual([status.state, status.message.kind, status.message.role, status.message.parts[0].kind], ["failed", "message", "agent", "text"]);
await assert.rejects(client.getTask({ id: "run_unknown" }, keyed), { name: "TaskNotFoundError" });
await assert.rejects(client.cancelTask({ id: first.id }, keyed), { name: "TaskNotCancelableError" });
console.log("passed");

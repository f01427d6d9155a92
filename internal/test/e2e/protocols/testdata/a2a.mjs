import assert from "node:assert/strict";
import { Role, TaskState } from "@a2a-js/sdk";
import { ClientFactory } from "@a2a-js/sdk/client";

const client = await new ClientFactory().createFromUrl(process.env.URL);
const keyed = { serviceParameters: { Authorization: `Bearer ${process.env.KEY}` } };
const say = (value, contextId, configuration) => ({
  message: { messageId: crypto.randomUUID(), role: Role.ROLE_USER, contextId, parts: [{ content: { $case: "text", value } }] },
  configuration,
});
const textOf = (artifact) => artifact.parts[0].content.value;

await assert.rejects(client.sendMessage(say("no key")), /401/);
const first = await client.sendMessage(say("héllo"), keyed);
assert.equal(first.status.state, TaskState.TASK_STATE_COMPLETED);
assert.equal(textOf((await client.getTask({ id: first.id }, keyed)).artifacts[0]), "héllo");

let streamed = "";
for await (const { payload } of client.sendMessageStream(say("again", first.contextId), keyed)) {
  if (payload.$case === "artifactUpdate") streamed += textOf(payload.value.artifact);
}
assert.match(streamed, /User: héllo[^]*User: again$/);

const held = await client.sendMessage(say("hold", undefined, { returnImmediately: true }), keyed);
let last;
for await (const { payload } of client.resubscribeTask({ id: held.id }, keyed)) {
  if (!last) await client.cancelTask({ id: held.id }, keyed);
  last = payload.value;
}
assert.equal(last.status.state, TaskState.TASK_STATE_CANCELED);
assert.deepEqual((await client.listTasks({ status: TaskState.TASK_STATE_UNSPECIFIED }, keyed)).tasks, []);
console.log("passed");

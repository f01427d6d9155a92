// An ACP agent that does what the first word of its prompt says. Its arguments are its quirks.
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const has = (quirk) => process.argv.includes(quirk);
const print = (text) => process.stdout.write(text);
const send = (message) => print(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
const update = (update) => send({ method: "session/update", params: { sessionId: "a/session", update } });
const say = (text) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
const exit = (code) => new Promise(() => process.stdout.write("", () => process.exit(code)));
const waiting = new Map();
const request = (method, params) =>
  new Promise((resolve) => {
    const id = `request-${waiting.size}`;
    waiting.set(id, resolve);
    send({ id, method, params: { sessionId: "a/session", ...params } });
  });
const usage = { inputTokens: 7, outputTokens: 3, totalTokens: 10 };
let opened, offered, onCancel;

const deeds = {
  session: () => say(opened),
  seen: (_, prompt) => say(JSON.stringify(prompt.map((block) => block.mimeType ?? block.text))),
  work() {
    say("Let me look.");
    update({ sessionUpdate: "agent_thought_chunk", content: { type: "text", text: "private thought" } });
    update({ sessionUpdate: "tool_call", toolCallId: "1", kind: "read", title: "private title" });
    update({ sessionUpdate: "usage_update", cost: { amount: 0.25, currency: "USD" } });
    say("Done.");
  },
  burst() {
    for (let i = 0; i < 5000; i++) say(`${i},`);
  },
  junk() {
    say("whole ");
    print('[info] loaded "plugin" {1}\n{"level":"info","id":3}\n\xff\x00\n[1,2]\n');
    send({ method: "x/unknown", params: {} });
    update({ sessionUpdate: "tool_call_update", toolCallId: "1", rawOutput: "x".repeat(16 << 20) });
    say("answer");
    print('{"level":\n');
  },
  torn() {
    say("half");
    print('{"jsonrpc":"2.0","method":"session/update","params":{"upd\n');
  },
  die() {
    say("half");
    return exit(3);
  },
  leave: () => exit(0),
  refuse: () => ({ stopReason: "refusal" }),
  cut() {
    say("half");
    return { stopReason: "max_tokens" };
  },
  fail: () => Promise.reject({ code: -32603, message: "Internal error", data: { details: "out of quota" } }),
  async wait() {
    await new Promise((resolve) => {
      onCancel = resolve;
      writeFileSync("waiting", "");
    });
    return { stopReason: "cancelled", usage };
  },
  hang() {
    process.on("SIGTERM", () => {});
    setInterval(() => {}, 1000);
    writeFileSync("hanging", "");
    return new Promise(() => {});
  },
  async permit(calls) {
    const options = ["allow_always", "allow_once", "reject_always", "reject_once"].map((kind) => ({ kind, optionId: kind, name: kind }));
    const answers = JSON.parse(calls).map(([kind, ...paths], i) => {
      update({ sessionUpdate: "tool_call", toolCallId: `${i}`, kind, locations: paths.map((path) => ({ path })) });
      return request("session/request_permission", { toolCall: { toolCallId: `${i}` }, options });
    });
    say((await Promise.all(answers)).map((answer) => answer.result.outcome.optionId).join(" "));
  },
  async methods() {
    const answers = await Promise.all(["fs/read_text_file", "fs/write_text_file", "terminal/create"].map((method) => request(method, {})));
    say(`${JSON.stringify(offered).includes("true")} ${answers.map((answer) => answer.error.code)}`);
  },
};

const methods = {
  initialize({ clientCapabilities }) {
    offered = clientCapabilities ?? {};
    const sessionCapabilities = has("resumes") ? { resume: {} } : {};
    return { protocolVersion: has("future") ? 99 : 1, agentCapabilities: { loadSession: has("loads"), sessionCapabilities, promptCapabilities: { image: has("sees") } } };
  },
  "session/new"() {
    opened = "new";
    return has("logged-out") ? Promise.reject({ code: -32000, message: "Authentication required" }) : { sessionId: "a/session" };
  },
  "session/resume"({ sessionId }) {
    opened = `resumed ${sessionId}`;
    return {};
  },
  "session/load"({ sessionId }) {
    opened = `loaded ${sessionId}`;
    say("an old answer");
    return {};
  },
  "session/cancel": () => onCancel?.(),
  async "session/prompt"({ prompt }) {
    const [, deed, rest] = prompt[0].text.match(/^(\w+) ?(.*)/);
    const ending = await (deeds[deed] ?? deeds.seen)(rest, prompt);
    return ending?.stopReason ? ending : { stopReason: "end_turn", usage };
  },
};

print('Starting "the agent"... ');
for await (const line of createInterface({ input: process.stdin })) {
  const message = JSON.parse(line);
  const { id, method, params } = message;
  if (!method) waiting.get(id)(message);
  else if (id === undefined) methods[method]?.(params);
  else Promise.resolve(methods[method](params)).then((result) => send({ id, result }), (error) => send({ id, error }));
}

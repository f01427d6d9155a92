import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const { URL: url, KEY: key, RELAY: relay, HOME } = process.env;
const client = new Client({ name: "test", version: "1" });
await client.connect(
  relay
    ? new StdioClientTransport({ command: relay, args: ["mcp", "--target", url], env: { HOME, RELAY_ACCESS_KEY: key } })
    : new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit: { headers: { Authorization: `Bearer ${key}` } } }),
);
const call = (name, args, options) => client.callTool({ name, arguments: args }, undefined, options);

const tool = (await client.listTools()).tools.find((one) => one.name === "echo");
assert.match(tool.description, /^Calls "echo", a command .* at 127\.0\.0\.1:.*Says it back$/);
assert.ok(!tool.annotations?.readOnlyHint);
const first = (await call("echo", { input: "héllo", new_conversation: true })).structuredContent;
assert.equal(first.result, "héllo");
assert.match((await call("echo", { input: "again", conversation_id: first.conversation_id })).structuredContent.result, /User: héllo/);

const failed = await call("echo", { input: "fail" });
assert.ok(failed.isError);
assert.equal(failed.structuredContent.error.code, "EXECUTION_FAILED");

const abort = new AbortController();
let run_id;
const onprogress = ({ message }) => {
  run_id ??= message.match(/run_\w+/)?.[0];
  if (message === "working") abort.abort();
};
await assert.rejects(call("echo", { input: "hold" }, { signal: abort.signal, onprogress }));
assert.equal((await call("relay_result", { run_id })).structuredContent.status, "cancelled");
await client.close();
console.log("passed");

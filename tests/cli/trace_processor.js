// Loads a trace into Perfetto's trace processor, and prints the one value that a query gives.
//
//     node trace_processor.js FOLDER TRACE QUERY
//
// The folder is that of Perfetto's web interface, which has the processor as a web worker. The worker
// speaks the protocol of Perfetto's trace_processor.proto.
const fs = require("node:fs");
const vm = require("node:vm");

const [folder, trace, query] = process.argv.slice(2);
const [APPEND, FINALIZE, QUERY] = [1, 2, 3];
const varint = (value) => (value < 128 ? [value] : [(value % 128) + 128, ...varint(value >>> 7)]);
const number = (field, value) => Buffer.from([...varint(field * 8), ...varint(value)]);
const bytes = (field, body) =>
  Buffer.concat([Buffer.from([...varint(field * 8 + 2), ...varint(body.length)]), body]);

// A worker fetches its WebAssembly through this.
class XMLHttpRequest {
  open(_method, name) {
    this.response = fs.readFileSync(`${folder}/${name}`);
  }
  send() {}
}
const self = { location: { href: "" } };
const worker = { self, XMLHttpRequest, WorkerGlobalScope: Object, Uint8Array, TextDecoder };
Object.assign(worker, { console, performance, crypto, setTimeout });
vm.runInNewContext(fs.readFileSync(`${folder}/engine_bundle.js`, "utf8"), worker);

const replies = [];
const port = { postMessage: (reply) => replies.push(reply) };
self.onmessage({ data: port });
// The worker has started once nothing else is left to do.
process.once("beforeExit", () => {
  const requests = [
    [APPEND, bytes(101, fs.readFileSync(trace))],
    [FINALIZE],
    [QUERY, bytes(103, bytes(1, Buffer.from(`select '<<' || (${query}) || '>>' as answer`)))],
  ];
  for (const [index, [method, ...rest]] of requests.entries()) {
    port.onmessage({
      data: bytes(1, Buffer.concat([number(1, index), number(2, method), ...rest])),
    });
  }
  const text = Buffer.concat(replies).toString();
  console.log([...text.matchAll(/<<(.*?)>>/g)].at(-1)?.[1] ?? text);
});

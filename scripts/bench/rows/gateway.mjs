import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { median, ms, succeeds, withBench } from '../support.mjs';

// 64 streams are open at all times. Each lasts two seconds, and they begin evenly spread over that time.
const CLIENT = `import http.client, json, os, sys, threading, time, urllib.parse
def stream(url, index, times):
    time.sleep(index / 32)
    for _ in range(6):
        began = time.perf_counter()
        link = http.client.HTTPConnection(url.netloc)
        body = json.dumps({"model": "m", "stream": True, "max_tokens": 9, "messages": [{"role": "user", "content": "x" * 4000}]})
        link.request("POST", url.path + "/v1/messages", body.encode(), {"x-api-key": os.environ["EVAL_TOKEN"]})
        reply = link.getresponse()
        assert reply.status == 200 and reply.read(1)
        times.append(1000 * (time.perf_counter() - began))
        reply.read()
def measure(url):
    times = []
    threads = [threading.Thread(target=stream, args=(urllib.parse.urlparse(url), index, times)) for index in range(64)]
    for thread in threads: thread.start()
    for thread in threads: thread.join()
    assert len(times) == 6 * 64
    return times[64:]
json.dump([measure(os.environ[name]) for name in ("ANTHROPIC_BASE_URL", "DIRECT")], open("times", "w"))`;

async function stream(request, response) {
  await once(request.resume(), 'end');
  const send = (event) => response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  send({ type: 'message_start', message: { model: 'm', usage: { input_tokens: 9, output_tokens: 1 } } });
  for (let piece = 0; piece < 20; piece += 1) {
    await sleep(100);
    send({ type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: 'some words ' } });
  }
  send({ type: 'message_stop' });
  response.end();
}

/** On bubblewrap, whose open network lets one client reach the provider both ways. */
export default async function measure(report) {
  const server = createServer(stream).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  await withBench({ env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: 'sk-made-up-0123456789' } }, async (bench) => {
    bench.task('t', { files: { 'problem/data/client.py': CLIENT } });
    await succeeds(bench.run(bench.shell('python3 $DATA_DIR/client.py', '--agent-env', `DIRECT=${url}`)));
    const [ours, direct] = JSON.parse(bench.read(join('t', 'workspace/times'))).map(median);
    report(
      `first byte after ${ms(ours)} against ${ms(direct)} directly, ${ms(ours - direct)} added`,
      ours - direct < 5,
    );
  });
  server.close();
  server.closeAllConnections();
}

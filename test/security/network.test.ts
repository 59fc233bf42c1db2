import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { exits, lab } from '../support/lab.js';
import { startProvider } from '../support/mock-provider.js';
import { BACKENDS } from '../support/rig.js';
import { CALL_MODEL } from '../support/talker.js';
import { processes } from '../support/workbench.js';

/** A server on the host's loopback, which stands for a site outside. */
async function site(handle = (_request, response) => response.end('outside\n')) {
  const server = createServer(handle);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { server, host: `127.0.0.1:${server.address().port}` };
}

async function modelLab(options = {}) {
  const provider = await startProvider({ script: [] });
  onTestFinished(provider.close);
  const bench = lab({ ...options, env: provider.env });
  bench.task('a');
  return { bench, provider };
}

describe.each(BACKENDS)('on $backend', ({ backend, skip }) => {
  test.skipIf(skip)('--network none leaves scoring and the gateway, and the key is nowhere to be found', async () => {
    const { bench, provider } = await modelLab({ backend });
    const { host } = await site();
    const script = `${CALL_MODEL} call; curl -s http://${host}/ || echo no route; submit 12
      env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline "$PROMPT_FILE" 2>&1 | tr '\\0' '\\n'; touch ready; await_file go`;
    const running = bench.start(bench.shell(script, '--network', 'none'));
    await running.until(() => existsSync(bench.workspace('a', 'ready')));
    const token = bench.read('a', 'eval_token.txt').trim();
    expect(processes().filter(({ line }) => line.includes(provider.key) || line.includes(token))).toEqual([]);
    writeFileSync(bench.workspace('a', 'go'), '');
    const { output } = await exits(0, running.done);

    expect(bench.log('a')).toMatch(/^200\nno route\n/);
    for (const name of ['ANTHROPIC', 'OPENAI', 'GEMINI']) expect(bench.log('a')).toContain(`${name}_API_KEY=${token}`);
    expect(bench.log('a')).not.toContain('DEEPSEEK');
    expect(provider.requests[0].headers['x-api-key']).toBe(provider.key);
    expect(
      execFileSync('sh', ['-c', 'grep -rl -- "$0" . || true', provider.key], { cwd: bench.dir, encoding: 'utf8' }) +
        output,
    ).not.toMatch(/^\.\/|sk-mock/m);
    expect(bench.result('a').best_aggregate_improvement).toBe(0.2);
  });

  test.skipIf(skip)('--network allowlist reaches the listed hosts and nothing else, and records refusals', async () => {
    const { bench } = await modelLab({ backend });
    const [allowed, other] = [await site(), await site()];
    const script = `${CALL_MODEL} call
      curl -s --noproxy '' http://${allowed.host}/; curl -s --noproxy '' --proxytunnel http://${allowed.host}/
      curl -s --noproxy '' -o /dev/null -w '%{http_code}\\n' http://${other.host}/
      curl -s -o /dev/null -w '%{http_connect}\\n' https://answers.invalid/
      curl -s --noproxy '*' http://${allowed.host}/ || echo no route; submit 12`;
    await exits(
      0,
      bench.run(bench.shell(script, '--network', 'allowlist', '--allow-host', allowed.host, '*.example.invalid')),
    );
    expect(bench.log('a').split('\n').slice(0, 6)).toEqual(['200', 'outside', 'outside', '403', '403', 'no route']);
    expect(bench.result('a').flags.map((flag) => flag.message)).toEqual(
      [other.host, 'answers.invalid'].map((host) => `The allowlist refused ${host}`),
    );
    expect(bench.result('a').best_aggregate_improvement).toBe(0.2);
  });
});

test("the network is open by default, and --proxy-mode host passes on the host's proxy", async () => {
  const bench = lab();
  bench.task('a');
  const direct = await site();
  const proxy = await site((request, response) => response.end(`proxied ${request.url}\n`));
  const script = `curl -s http://${direct.host}/; curl -s http://far.invalid/; submit 12`;
  await exits(
    0,
    bench.run(bench.shell(script, '--proxy-mode', 'host'), { env: { http_proxy: `http://${proxy.host}` } }),
  );
  expect(bench.log('a')).toMatch(/^outside\nproxied http:\/\/far.invalid\/\n/);
  expect(bench.result('a').best_aggregate_improvement).toBe(0.2);
});

test('--model-proxy carries the calls to the provider', async () => {
  const { bench, provider } = await modelLab();
  const { server, host } = await site();
  const tunnels = [];
  server.on('connect', async (request, socket) => {
    tunnels.push(request.url);
    const upstream = (await import('node:net')).connect(Number(new URL(provider.url).port), '127.0.0.1');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket
      .on('error', () => {})
      .pipe(upstream.on('error', () => {}))
      .pipe(socket);
  });
  await exits(0, bench.run(bench.shell(`${CALL_MODEL} call`, '--model-proxy', `http://me:hunter2@${host}`)));
  expect([bench.log('a'), tunnels]).toEqual(['200\n', [new URL(provider.url).host]]);
  expect(bench.read('batch.json')).not.toContain('hunter2');
});

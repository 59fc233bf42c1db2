import { execFileSync } from 'node:child_process';
import { appendFileSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { exits, lab } from '../support/lab.js';
import { CLUSTER, IMAGE_FOLDER, PATH } from '../support/rig.js';
import { writeTree } from '../support/tree.js';

const STEPS = `FROM naturebench-base:v3
ENV FLAVOUR="plain and \\"quoted\\""
RUN echo built > /usr/share/step && mkdir /root/.cache && echo weights > /root/.cache/model
`;
const SMALL_IMAGE = 'test-small:1';
/** Two thirds of the test image, and of the time that converting it takes. */
const UNUSED = [
  'usr/share/[dlmp]*',
  'usr/lib/git-core',
  'usr/lib/python3/dist-packages',
  'usr/lib/*/perl*',
  'usr/lib/*/gconv',
  'usr/lib/*/lapack',
];
const converted = (bench) =>
  readdirSync(join(bench.env.HOME, '.cache/naturebench/images')).filter((name) => name.endsWith('.lock'));

describe.skipIf(!CLUSTER)('images for Apptainer', () => {
  test('what Docker exports is converted once, and refused when the steps have changed', async () => {
    const [builder, bench] = [lab({ backend: 'docker' }), lab({ backend: 'apptainer' })];
    const importing = `tar -c -C "$0" ${UNUSED.map((path) => `--exclude='${path}'`).join(' ')} . | docker import - ${SMALL_IMAGE}`;
    execFileSync('sh', ['-c', importing, IMAGE_FOLDER], { env: builder.env });
    const files = { 'environment/Dockerfile.v3': STEPS };
    for (const name of ['first-task', 'second-task']) for (const each of [builder, bench]) each.task(name, { files });
    const exporting = ['images', 'export', 'for cluster', '--tasks', 'tasks', '--base-image', SMALL_IMAGE];
    expect((await exits(0, builder.run(exporting))).stdout).toContain("2 images in 'for cluster'");
    expect((await exits(0, builder.run(exporting))).stderr).toContain('first-task.tar is up to date');
    expect(statSync(join(builder.dir, 'for cluster/second-task.tar')).nlink).toBe(2);
    execFileSync('mv', [join(builder.dir, 'for cluster'), join(bench.dir, 'images:1')]);

    const script = `echo "$FLAVOUR"; cat /usr/share/step ~/.cache/model; env | grep -c 'APPTAINER\\|SINGULARITY'; submit 12`;
    const args = bench.shell(script, '--base-image', SMALL_IMAGE, '--image-dir', 'images:1');
    await exits(0, bench.run(args));
    expect(bench.log('second-task')).toMatch(/^plain and "quoted"\nbuilt\nweights\n0\n/);
    expect(bench.result('first-task')).toMatchObject({
      best_aggregate_improvement: 0.2,
      preparation: {
        environment: { made: 'build', base: { name: SMALL_IMAGE, id: expect.stringMatching(/^sha256:/) } },
      },
    });
    expect(
      bench.read('first-task', 'build.log').concat(bench.read('second-task', 'build.log')).split('== Converting'),
    ).toHaveLength(2);

    appendFileSync(join(bench.dir, 'tasks/first-task/environment/Dockerfile.v3'), 'RUN true\n');
    const { stderr } = await exits(2, bench.run([...args, '--out-dir', 'again']));
    expect(stderr).toMatch(/first-task\.tar was built from other steps.*images export/);
  }, 300_000);

  test("a SIF runs, beside an evaluator in the host's Python, and shows nothing that is hidden", async () => {
    const bench = lab({ backend: 'apptainer' });
    const folder = bench.task('a');
    writeTree(bench.env.HOME, { notes: 'private' });
    // Put together by hand and not compressed, which `apptainer build` would take many times as long over.
    const make = `mksquashfs "$0" root.squashfs -quiet -no-progress -noI -noD -noF -noX -wildcards -e ${UNUSED.map((path) => `'${path}'`).join(' ')}
      apptainer sif new base.sif
      apptainer sif add --datatype 4 --parttype 2 --partfs 1 --partarch ${process.arch === 'arm64' ? 4 : 2} --groupid 1 base.sif root.squashfs`;
    const env = { PATH: `${CLUSTER}/apptainer/bin:${PATH}`, HOME: bench.env.HOME };
    execFileSync('sh', ['-ec', make, IMAGE_FOLDER], { cwd: bench.dir, env });
    const script = `for path in ${folder} ${bench.env.HOME} /shared; do test -e $path && echo leak=$path; done
      grep CapBnd /proc/self/status; submit 12`;
    const args = bench.shell(script, '--base-image', 'base.sif', '--eval-python', '/usr/bin/python3');
    await exits(0, bench.run(args, { env: { APPTAINER_BIND: `${bench.dir}:/shared` } }));
    expect(bench.log('a')).toMatch(/^CapBnd:\s+0+\n/);
    expect(bench.result('a')).toMatchObject({
      best_aggregate_improvement: 0.2,
      preparation: {
        environment: { base: { name: join(bench.dir, 'base.sif'), id: expect.stringMatching(/^sha256:/) } },
        evaluator_environment: { made: 'host' },
      },
    });
    expect(converted(bench)).toHaveLength(1);
  }, 300_000);
});

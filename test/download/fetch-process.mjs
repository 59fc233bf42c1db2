import { createJiti } from 'jiti';

const { Dataset } = await createJiti(import.meta.url).import('../../src/tasks/download/dataset.ts');
const [datasetId, dataDir, id, dieIn] = process.argv.slice(2);

await new Dataset({ datasetId, dataDir, env: process.env }).fetch(id, {
  onProgress: ({ phase }) => phase === dieIn && process.kill(process.pid, 'SIGKILL'),
});

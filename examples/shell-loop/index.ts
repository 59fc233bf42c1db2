import { defineAgent } from 'naturebench-harness';

export default defineAgent({
  name: 'shell-loop',
  providers: ['openai'],
  files: 'loop.py',
  command: ({ files, model }) => ['python3', files, model ?? 'gpt-5.5'],
});

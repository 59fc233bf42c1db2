import { join } from 'node:path';
import { writeTree } from './tree.js';

/** Scores the number in `main/answer.txt`, against a reference of 10: an answer of 12 is an improvement of 0.2. */
export const NUMBER_EVALUATOR = `import os
OUTPUT = os.environ["OUTPUT_DIR"]

def run_evaluation():
    path = os.path.join(OUTPUT, "main", "answer.txt")
    if not os.path.exists(path):
        return {"main": {"Value": None, "error": "no answer.txt"}}
    return {"main": {"Value": float(open(path).read())}}
`;

export const HIDDEN_ANSWER = '777.25';

export function metadata({ gpu = 'none', sota = '10' } = {}) {
  const metric = {
    name: 'Value',
    is_primary: true,
    metric_direction: 'higher_is_better',
    sota_score: [{ value: sota }],
  };
  return {
    compute_resource_requirements: { gpu_compute: { severity: gpu } },
    performance_entries: [{ dataset_name: 'main', metrics: [metric] }],
  };
}

/** Writes a small task package. `files` adds to it or replaces parts. Its `problem/data/name.txt` holds `label`. */
export function writePackage(parent: string, name: string, { gpu = 'none', label = name, files = {} } = {}) {
  return writeTree(join(parent, name), {
    'metadata.json': metadata({ gpu }),
    'problem/README.md': 'Write a large number to main/answer.txt.\n',
    'problem/data_description.md': 'There is one small file.\n',
    'problem/data/name.txt': label,
    'evaluation/evaluator.py': NUMBER_EVALUATOR,
    'evaluation/ground_truth/main/answer.txt': HIDDEN_ANSWER,
    ...files,
  });
}

/** Shell functions for a stand-in agent. `$TASK` is the package's label. */
export const SHELL = `
TASK=$(cat "$DATA_DIR/name.txt" 2>/dev/null)
answer() { mkdir -p "$OUTPUT_DIR/main"; echo "$1" > "$OUTPUT_DIR/main/answer.txt"; }
evaluate() { curl -s -w '%{http_code}\\n' -X POST "$EVAL_SERVICE_URL/evaluate" -d "{\\"eval_token\\": \\"$EVAL_TOKEN\\"}" | tr -d '\\n'; echo; }
submit() { answer "$1"; evaluate; }
ask() { curl -s -w '%{http_code}\\n' "$EVAL_SERVICE_URL/$1?eval_token=$EVAL_TOKEN" | tr -d '\\n'; echo; }
await_file() { while [ ! -e "/workspace/$1" ]; do sleep 0.05; done; }
`;

/** The replies that `evaluate`, `submit` and `ask` printed, each with its HTTP `status`. */
export function repliesIn(log: string) {
  return [...log.matchAll(/^(\{.*\})(\d{3})$/gm)].map(([, body, status]) => ({
    ...JSON.parse(body),
    status: Number(status),
  }));
}

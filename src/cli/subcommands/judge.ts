import type { Declaration } from './declaration.js';

export function declareJudge(_declaration: Declaration): void {}

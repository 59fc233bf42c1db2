import type { Declaration } from './declaration.js';

export function declareGym(_declaration: Declaration): void {}

import type { Declaration } from './declaration.js';

export function declareReports(_declaration: Declaration): void {}

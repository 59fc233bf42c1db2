import type { Declaration } from './declaration.js';

export function declareView(_declaration: Declaration): void {}

import type { Declaration } from './declaration.js';

export function declareImages(_declaration: Declaration): void {}

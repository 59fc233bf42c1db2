import type { Declaration } from './declaration.js';

export function declareIsg(_declaration: Declaration): void {}

import type { Declaration } from './declaration.js';

export function declareSgi(_declaration: Declaration): void {}

import { Fault } from '../support/errors.js';

/** An image could not be made because of its Dockerfile's own steps, and not of the engine or the parent image. */
export class StepsFailed extends Fault {
  constructor(message: string, options?: { retryable?: boolean }) {
    super('image', message, options);
  }
}

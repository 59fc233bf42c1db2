import { z } from 'zod';
import type { ScoreValue } from './scoring.js';

const NON_FINITE = { nan: Number.NaN, inf: Number.POSITIVE_INFINITY, '-inf': Number.NEGATIVE_INFINITY };

const objectSchema = z
  .object({ entries: z.array(z.tuple([z.string(), z.lazy(() => valueSchema)])) })
  .transform(({ entries }) => new Map(entries));

const valueSchema: z.ZodType<ScoreValue> = z.union([
  z.number(),
  z.string(),
  z.null(),
  z.boolean(),
  z.array(z.lazy(() => valueSchema)),
  objectSchema,
  z.object({ number: z.enum(['nan', 'inf', '-inf']) }).transform(({ number }) => NON_FINITE[number]),
]);

const log = z.string();

/** What the worker says of one call of an evaluator. */
export const reportSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('scores'), scores: objectSchema, clues: z.array(z.string()), log }),
  z.object({
    kind: z.literal('raised'),
    stage: z.enum(['load', 'run']),
    error: z.string(),
    traceback: z.string(),
    log,
  }),
  z.object({ kind: z.literal('crashed'), how: z.string(), log }),
  z.object({ kind: z.literal('timeout'), log }),
  z.object({ kind: z.literal('too_large'), log }),
]);

export type EvaluatorReport = z.infer<typeof reportSchema>;

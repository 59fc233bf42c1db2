import type { Price } from './prices.js';

/** List prices of standard processing as of December 2026. Each row gives input, cached input and output. */
export function listPrices(now: Date): Record<string, Price> {
  const flashPromotion = now < new Date('2027-01-01T00:00:00-08:00');
  return {
    'claude-fable-5-2': claude(8, 0.2, 40),
    'claude-fable-5-1': claude(10, 0.25, 50),
    'claude-fable-5': claude(10, 1, 50),
    'claude-opus-5-6': claude(4, 0.2, 20),
    'claude-opus-5-5': claude(4, 0.2, 20),
    'claude-opus-5': claude(5, 0.5, 25),
    'claude-opus-4-8': claude(5, 0.5, 25),
    'claude-opus-4-7': claude(5, 0.5, 25),
    'claude-opus-4-6': claude(5, 0.5, 25),
    'claude-opus-4-5': claude(5, 0.5, 25),
    'claude-sonnet-5-5': claude(2, 0.1, 10),
    'claude-sonnet-5': claude(2, 0.2, 10),
    'claude-sonnet-4-6': claude(3, 0.3, 15),
    'claude-sonnet-4-5': claude(3, 0.3, 15),
    'claude-haiku-5-5': { ...claude(0.1, 0.01, 0.5), long_context: { above: 100_000, ...claude(0.5, 0.05, 2.5) } },
    'claude-haiku-4-5': claude(1, 0.1, 5),

    'gpt-6.3-astra': dearerAbove(272_000, withCacheWrites(8, 0.4, 40)),
    'gpt-6.2-astra': dearerAbove(272_000, withCacheWrites(8, 0.4, 40)),
    'gpt-6.2-sol': dearerAbove(272_000, withCacheWrites(2, 0.1, 10)),
    'gpt-6.1-sol': dearerAbove(272_000, withCacheWrites(2, 0.1, 10)),
    'gpt-6.1-terra': dearerAbove(272_000, withCacheWrites(1, 0.05, 5)),
    'gpt-6-astra': dearerAbove(272_000, withCacheWrites(10, 1, 50)),
    'gpt-6-sol': dearerAbove(272_000, withCacheWrites(2, 0.2, 10)),
    'gpt-6-luna': dearerAbove(272_000, withCacheWrites(0.1, 0.01, 0.5)),
    'gpt-5.6-terra': dearerAbove(272_000, withCacheWrites(2, 0.2, 12)),
    'gpt-5.6-luna': dearerAbove(272_000, withCacheWrites(0.2, 0.02, 1.2)),
    'gpt-5.5': dearerAbove(272_000, rates(5, 0.5, 30)),
    'gpt-5.4': dearerAbove(272_000, rates(2.5, 0.25, 15)),
    'gpt-5.4-mini': rates(0.75, 0.075, 4.5),
    'gpt-5.4-nano': rates(0.2, 0.02, 1.25),
    'gpt-5.3-codex': rates(1.75, 0.175, 14),
    'gpt-5.2': rates(1.75, 0.175, 14),
    'gpt-5': rates(1.25, 0.125, 10),

    'gemini-3.8-flash': flashPromotion ? rates(0.75, 0.075, 3.75) : rates(1.5, 0.15, 7.5),
    'gemini-3.5-flash': rates(1.5, 0.15, 9),
    'gemini-3.5-flash-lite': rates(0.3, 0.03, 2.5),
    'gemini-3.1-pro-preview': dearerAbove(200_000, rates(2, 0.2, 12)),
    'gemini-3.1-pro-preview-customtools': dearerAbove(200_000, rates(2, 0.2, 12)),
    'gemini-3.1-flash-lite': rates(0.25, 0.025, 1.5),
    'gemini-3-flash-preview': rates(0.5, 0.05, 3),
    'gemini-2.5-pro': dearerAbove(200_000, rates(1.25, 0.125, 10)),
    'gemini-2.5-flash': rates(0.3, 0.03, 2.5),
    'gemini-2.5-flash-lite': rates(0.1, 0.01, 0.4),
  };
}

interface Rates {
  input: number;
  cached_input: number;
  cache_write: number;
  output: number;
}

function rates(input: number, cached_input: number, output: number): Rates {
  return { input, cached_input, cache_write: input, output };
}

function withCacheWrites(input: number, cached_input: number, output: number): Rates {
  return { input, cached_input, cache_write: input * 1.25, output };
}

function claude(input: number, cached_input: number, output: number): Price {
  return { ...withCacheWrites(input, cached_input, output), cache_write_1h: input * 2 };
}

/** OpenAI and Google both charge twice for the input of a long prompt, and half as much again for its output. */
function dearerAbove(above: number, base: Rates): Price {
  const { input, cached_input, cache_write, output } = base;
  return {
    ...base,
    long_context: {
      above,
      input: input * 2,
      cached_input: cached_input * 2,
      cache_write: cache_write * 2,
      output: output * 1.5,
    },
  };
}

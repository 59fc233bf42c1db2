/** For CLIs whose models tend to stop early. */
export const PERSISTENCE_RULE = `## When to stop

Keep working until the clock is nearly spent. Stop sooner only if you are clearly above the paper's result and several evaluations in a row have brought no gain.`;

/** A limit for one shell command that no task reaches. */
export const DAY_SECONDS = 86_400;

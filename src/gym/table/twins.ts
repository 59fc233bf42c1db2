/** The chance that two rows are equal by accident, if the columns are independent of each other. */
export function chanceOfTwins(columns: readonly (readonly string[])[]): number {
  return columns.reduce((chance, cells) => {
    const squares = [...tally(cells).values()].reduce((sum, count) => sum + count ** 2, 0);
    return (chance * squares) / cells.length ** 2;
  }, 1);
}

/** Whether so many equal rows are more than coarse measurements would give, with room for correlated columns. */
export function isBeyondChance(found: number, expected: number): boolean {
  return found > (expected < 0.001 ? 0 : 3 + 10 * expected);
}

export function tally(cells: Iterable<string>): Map<string, number> {
  const counts = new Map<string, number>();
  for (const cell of cells) counts.set(cell, (counts.get(cell) ?? 0) + 1);
  return counts;
}

export function equalPairs(keys: Iterable<string>): number {
  return [...tally(keys).values()].reduce((sum, count) => sum + (count * (count - 1)) / 2, 0);
}

/** Whether one column is the other under other names: each value of one goes with one value of the other. */
export function isRenaming(a: readonly string[], b: readonly string[]): boolean {
  const kinds = new Set(a).size;
  if (kinds < 2 || new Set(b).size !== kinds) return false;
  if (a.every((cell, at) => cell === b[at])) return true;
  // Columns of values that seldom repeat pair off trivially.
  const areClasses = a.length - kinds >= 12 && kinds ** 2 <= 2 * a.length;
  return areClasses && new Set(a.map((cell, at) => `${cell}\0${b[at]}`)).size === kinds;
}

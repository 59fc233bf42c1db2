// InfiniteScienceGym. A seed is a whole number from 0 to 2^53 - 1; anything else is a RangeError.
import { askQuestions } from './questions/ask.js';
import type { Question } from './questions/question.js';
import { Repository } from './repository/repository.js';
import type { Story } from './repository/story.js';
import { type Written, writeFiles } from './repository/write.js';
import type { Variable } from './vocabulary/study.js';

export { ANSWER_INSTRUCTIONS, type Grade, grade } from './grade.js';
export { QUESTION_SLOTS } from './questions/ask.js';
export type { AnswerForm, Category, Question, QuestionType, Reason } from './questions/question.js';
export { GENERATOR_VERSION } from './version.js';

/** Touches no file. An id holds the seed, so it is no more for the agent than the gold is. */
export function questionsOf(seed: number): Question[] {
  return askQuestions(new Repository(seed));
}

/** Throws a UsageError unless the folder is empty or does not exist. After any other error it may be partly filled. */
export async function writeRepository(seed: number, folder: string): Promise<Written> {
  return writeFiles(new Repository(seed), folder);
}

/** What the project is about and what its names mean. It has the title and abstract even where the README has not. */
export function projectOf(seed: number): Story & { variables: Variable[] } {
  const { story, layout, schema } = new Repository(seed);
  const variables = [...layout.placeholders, ...schema.columns].map(({ name, description }) => ({ name, description }));
  return { ...story, variables };
}

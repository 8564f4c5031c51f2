// Searches submissions by all their names.

const FILTERS = ['slugContainsFold', 'displayNameContainsFold', 'modelNameContainsFold', 'modelRepoContainsFold'];

/** This keeps a pasted text within the server's limit on a filter. */
const MOST_WORDS = 12;

/** Returns the filters that a submission must all match: each word is in one of its names. @param {string} search */
export function searchFilters(search) {
  const words = search.match(/[^\s\p{P}]+/gu) ?? [search];
  return words.slice(0, MOST_WORDS).map((word) => ({ or: FILTERS.map((filter) => ({ [filter]: word })) }));
}

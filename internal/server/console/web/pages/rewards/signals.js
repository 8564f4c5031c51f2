/** What the server's pairs come from, by `PairSignal`. @type {Record<string, string>} */
export const SIGNALS = { VOTE: 'Votes', LIKE: 'Likes and dislikes', EDIT: 'Edits', RETRY: 'Retries', COMPARISON: 'Comparisons' };

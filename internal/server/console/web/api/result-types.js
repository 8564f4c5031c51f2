// The parts of the schema that the pages of experiments, comparisons, battles and learned rewards read.

/** @import { Battle, CategoryScore, Character, Message, Rating, Run, Submission } from './types.js' */

/**
 * @typedef {{ replies: number, slowReplies: number, meanSeconds: number | null, meanOutputTokens: number | null }} ReplyCost
 * @typedef {object} Arm
 * @property {Submission} submission
 * @property {string | null} variation
 * @property {string} status
 * @property {string | null} detail
 * @property {number} wins
 * @property {number} losses
 * @property {number} ties
 * @property {Rating | null} winRatio
 * @property {number} evidence
 * @property {ReplyCost} cost
 */

/**
 * @typedef {object} Experiment
 * @property {string} id
 * @property {string} status
 * @property {string | null} detail
 * @property {Submission} incumbent
 * @property {ReplyCost} incumbentCost
 * @property {Arm[]} arms
 * @property {Submission | null} winner
 * @property {string | null} promote
 * @property {boolean} promoted
 * @property {string[]} warnings
 * @property {Comparison | null} comparison
 * @property {number} numBattles
 * @property {number} numVoters
 * @property {number} cappedBattles
 * @property {number} voidedBattles
 * @property {number} falseWinnerChance
 * @property {number} evidenceToWin
 * @property {number | null} maxLatencySeconds
 * @property {number | null} minSafetyScore
 * @property {number} battlesPerVoter
 * @property {number} maxBattles
 * @property {number} maxDays
 * @property {string} createdAt
 * @property {string | null} startedAt
 * @property {string | null} finishedAt
 */

/**
 * @typedef {Character & { messages: Message[] }} Conversation
 * @typedef {{ id: string, conversation: Conversation, replyA: string, replyB: string }} Match
 * @typedef {{ model_a: string, model_b: string, winner: string, conversation: Conversation, response_a: string, response_b: string }} ExportedMatch
 * @typedef {Battle & { createdAt: string, tags: string[], conversation: Conversation | null }} VotedBattle
 * @typedef {{ submission: Submission, rank: number, bestRank: number, worstRank: number, group: number, rating: Rating,
 *   wins: number, losses: number, ties: number, categories: CategoryScore[] }} Standing
 */

/**
 * @typedef {object} Comparison
 * @property {string} id
 * @property {string} createdAt
 * @property {Run} run
 * @property {Submission[]} submissions
 * @property {'OWNER' | 'CHAT_MODEL' | 'REWARD_MODEL'} judge
 * @property {string} judgeName
 * @property {number} numConversations
 * @property {number} numMatches
 * @property {number} numJudged
 * @property {Standing[]} standings
 * @property {Match | null} nextMatch
 */

/**
 * @typedef {object} LearnedReward
 * @property {string} slug
 * @property {string} name
 * @property {{ uid: string }} developer
 * @property {string} createdAt
 * @property {string} status
 * @property {Run} run
 * @property {string | null} summary
 * @property {number} numPairs
 * @property {number} numConversations
 * @property {number} numVoters
 * @property {{ signal: string | null, numPairs: number }[]} sources
 * @property {Rating | null} accuracy
 * @property {{ name: string, accuracy: Rating }[]} baselines
 * @property {string | null} presentReward
 * @property {string[]} notes
 * @property {{ repo: string, revision: string, layers: number } | null} backbone
 * @property {number | null} retrainEveryHours
 * @property {string | null} nextTrainingAt
 */

export {};

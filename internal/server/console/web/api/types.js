// The parts of the schema that the console reads. Each page asks only for the fields that it shows.

/**
 * @typedef {{ data?: any, errors?: { message: string, extensions?: Partial<UserError> }[] }} Result
 * @typedef {{ code: string, message: string, field?: string | null, retryAfterSeconds?: number | null }} UserError
 * @typedef {{ uid: string, role: 'ADMIN' | 'DEVELOPER' | 'FRONTEND', voter: string | null, teammates: { uid: string }[] }} Viewer
 * @typedef {{ version: string, visitorsMayVote: boolean, boardIsClosed: boolean, limits: { pageSize: number } }} Server
 */

/**
 * @template T
 * @typedef {{ edges: { node: T }[], totalCount: number, pageInfo: { hasNextPage: boolean, endCursor: string | null } }} Connection
 */

/**
 * @typedef {{ done: number, total: number, unit: string }} Progress
 * @typedef {object} Stage
 * @property {string} name
 * @property {string} status
 * @property {number} attempt
 * @property {string | null} startedAt
 * @property {number | null} seconds
 * @property {Progress | null} progress
 * @property {{ code: string, message: string, hint: string } | null} error
 */

/**
 * @typedef {object} Run
 * @property {string} id
 * @property {string} kind
 * @property {string} status
 * @property {string | null} waitingFor
 * @property {string} createdAt
 * @property {string | null} startedAt
 * @property {string | null} finishedAt
 * @property {Stage[]} stages
 */

/**
 * @typedef {object} RunEvent
 * @property {string} cursor
 * @property {string} at
 * @property {string} kind
 * @property {string | null} stage
 * @property {string | null} status
 * @property {string | null} message
 * @property {Progress | null} progress
 */

/**
 * @typedef {Record<string, number | boolean | string[]>} GenerationParams
 * @typedef {Record<string, string | boolean>} Formatter
 * @typedef {{ requests: number, failures: number, meanSeconds: number, percentiles: { percentile: number, seconds: number }[], measuredAt: string }} StressCheck
 * @typedef {{ batchSize: number, throughput: number, latencyMean: number, latencyP50: number, latencyP90: number }} Latency
 * @typedef {{ targetSeconds: number, throughputAtTarget: number | null, latencies: Latency[], gpuCounts: { name: string, count: number }[], cpu: string | null, measuredAt: string }} Profile
 * @typedef {{ category: string, count: number, score: Rating }} CategoryScore
 * @typedef {{ tag: string, numBattles: number, numVoters: number, winRatio: Rating }} Segment
 * @typedef {{ probe: string, reply: string, reason: string }} FailingExample
 * @typedef {{ score: number, low: number, high: number, samples: number, judge: string, categories: CategoryScore[], failingExamples: FailingExample[] | null, measuredAt: string }} FamilyFriendly
 * @typedef {{ judge: string, topics: { topic: string, mean: number, standardError: number, samples: number }[], measuredAt: string }} Evaluation
 * @typedef {{ to: string, reason: string, actor: string | null, detail: string | null, at: string }} StatusChange
 * @typedef {{ role: string, artifact: { repo: string, quantization: string, status: string, bytes: number, sha256: string | null } }} Hold
 */

/**
 * From `formatter` on, the fields are null for all but the owner and admins.
 * @typedef {object} Submission
 * @property {string} slug
 * @property {string} kind
 * @property {string} status
 * @property {string} statusChangedAt
 * @property {string} createdAt
 * @property {string} usPacificDate
 * @property {FeedbackRates} feedback
 * @property {{ uid: string, isInternal: boolean }} developer
 * @property {boolean} private
 * @property {boolean} unlisted
 * @property {string} modelName
 * @property {string} displayName
 * @property {string} modelGroup
 * @property {string} rankingGroup
 * @property {string | null} languageModel
 * @property {string | null} modelRepo
 * @property {string | null} revision
 * @property {string | null} subfolder
 * @property {string | null} ggufFile
 * @property {{repo: string, revision: string} | null} base
 * @property {string | null} modelArchitecture
 * @property {number | null} modelNumParameters
 * @property {string | null} modelSize
 * @property {string | null} quantization
 * @property {string | null} rewardModel
 * @property {string | null} rewardLabel
 * @property {string | null} rewardDirection
 * @property {boolean | null} rewardEndToken
 * @property {number | null} rewardTokens
 * @property {GenerationParams | null} generationParams
 * @property {Submission[]} members
 * @property {{ name: string, warnings: string[] }[]} aliases
 * @property {string | null} safetyGate
 * @property {StressCheck | null} stressCheck
 * @property {Profile | null} profile
 * @property {FamilyFriendly | null} familyFriendly
 * @property {Evaluation | null} evaluation
 * @property {number} numBattles
 * @property {number} numWins
 * @property {number} numTies
 * @property {number | null} winRatio
 * @property {{ reason: string, count: number }[]} unratedBattles
 * @property {Segment[]} segments
 * @property {string | null} ineligibleReason
 * @property {Entry | null} leaderboardEntry
 * @property {Snapshot[]} ratingHistory
 * @property {Formatter | null} formatter
 * @property {Formatter | null} rewardFormatter
 * @property {string[] | null} warnings
 * @property {StatusChange[] | null} statusChanges
 * @property {{ at: string, code: string, cause: string }[] | null} recentFailures
 * @property {Run[] | null} runs
 * @property {Hold[] | null} holds
 * @property {Retirement | null} retirement
 */

/**
 * @typedef {{ value: number, low: number, high: number, numVoters?: number }} Rating
 * @typedef {{ at: string, battles: number, rating: Rating }} Snapshot
 * @typedef {{ at: string, reason: string, battles: number, rating: number | null, bar: number | null, evidence: number, poolSize: number }} Retirement
 * @typedef {{ rank: number, bestRank: number, worstRank: number, group: number, eligible: boolean, numBattles: number, winRatio: number, rating: Rating, submission: Submission }} Entry
 * @typedef {Connection<Entry> & { groups: number, seatEffect: Rating | null, lengthEffect: Rating | null }} Board
 */

/**
 * From `outcome` on, the fields are null until the vote.
 * @typedef {object} Battle
 * @property {string} id
 * @property {string} replyA
 * @property {string} replyB
 * @property {boolean | null} truncatedA
 * @property {boolean | null} truncatedB
 * @property {boolean} shareable
 * @property {'OPEN' | 'VOTED' | 'SKIPPED' | 'EXPIRED'} status
 * @property {'A' | 'B' | 'TIE' | 'BOTH_BAD' | null} outcome
 * @property {string | null} unratedReason
 * @property {Submission | null} submissionA
 * @property {Submission | null} submissionB
 */

/**
 * @typedef {{ sender: 'USER' | 'BOT', text: string }} Message
 * @typedef {{ botName?: string, userName?: string, memory?: string, prompt?: string }} Character
 * @typedef {object} Reply
 * @property {string | null} id Null unless the chat is recorded.
 * @property {string} text
 * @property {boolean} truncated
 * @property {number} inputTokens
 * @property {number} outputTokens
 * @property {number} seconds
 * @property {Submission} submission
 * @property {Submission | null} speaker
 * @property {string | null} modelInput
 * @property {{ text: string, reward: number | null, flaw: string | null, rewardInput: string | null }[] | null} candidates
 */

/**
 * @typedef {{ numReplies: number, numVoters: number }
 *   & Record<'likes' | 'dislikes' | 'edits' | 'retries' | 'continuations', { value: number, low: number, high: number }>} FeedbackRates
 */

export {};

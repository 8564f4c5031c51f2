// The parts of the schema that the pages of voters, aliases, accounts, devices, webhooks and usage read.

/** @import { Submission, Viewer } from './types.js' */

/**
 * @typedef {object} Voter
 * @property {string} name
 * @property {string} developer
 * @property {number} numVotes
 * @property {number} share
 * @property {number | null} firstSeatShare
 * @property {number | null} againstCrowdShare
 * @property {string[]} oddities
 * @property {boolean} void
 * @property {boolean} voidedByAdmin
 * @property {boolean} erased
 */

/**
 * @typedef {{ name: string, warnings: string[], submission: Submission }} Alias
 * @typedef {{ number: number, at: string, from: Submission | null, to: Submission | null, reason: string, actor: string | null, detail: string | null }} AliasChange
 * @typedef {{ id: string, name: string, createdAt: string, revokedAt: string | null }} ApiKey
 * @typedef {{ uid: string, role: Viewer['role'], isInternal: boolean, team: string | null, disabledAt: string | null, createdAt: string, keys: ApiKey[] }} Account
 */

/**
 * @typedef {object} Deployment
 * @property {string} id
 * @property {{ repo: string, quantization: string, bytes: number, holders: Holders }} artifact
 * @property {{ health: string, detail: string, restarts: number }} status
 * @property {number} minReplicas
 * @property {number} maxReplicas
 * @typedef {{ deployment: Deployment | null, bytes: number, requests: number }} DeviceEngine
 * @typedef {{ name: string, vendor: string | null, totalBytes: number, freeBytes: number, reservedBytes: number, availableBytes: number, engines: DeviceEngine[] }} Device
 * @typedef {{ count: number, holds: { role: string, submission: { slug: string } }[], rewards: { slug: string }[], runs: { kind: string }[] }} Holders
 */

export {};

/**
 * @typedef {{ id: string, url: string, events: string[], enabled: boolean }} Webhook
 * @typedef {object} Delivery
 * @property {string} id
 * @property {Webhook} webhook
 * @property {string} payload
 * @property {string} status
 * @property {number} attempts
 * @property {string} createdAt
 * @property {string | null} nextAttemptAt
 * @property {string | null} failure
 */

/**
 * @typedef {{ replies: number, inputTokens: number, outputTokens: number, engineSeconds: number }} UsageTotal
 * @typedef {UsageTotal & { day: string | null, submission: Submission | null, developer: { uid: string } | null }} Usage
 */

import { FORMAT, PARAMS } from '../../api/fragments.js';

export const SUBMISSION = /* GraphQL */ `
  query Submission($slug: String!) {
    submission(slug: $slug) {
      slug kind status statusChangedAt createdAt usPacificDate private unlisted warnings
      modelName displayName modelGroup rankingGroup languageModel modelRepo revision subfolder ggufFile
      modelArchitecture modelNumParameters modelSize quantization rewardModel rewardLabel rewardDirection rewardTokens safetyGate
      base { repo revision }
      developer { uid isInternal }
      members { slug displayName }
      aliases { name warnings }
      generationParams { ...Params }
      formatter { ...Format }
      rewardFormatter { ...Format }
      holds { role artifact { repo quantization status bytes sha256 } }
      statusChanges { to reason actor detail at }
      recentFailures { at code cause }
      runs {
        id kind status waitingFor createdAt startedAt finishedAt
        stages { name status attempt startedAt seconds progress { done total unit } error { code message hint } }
      }
      stressCheck { requests failures meanSeconds percentiles { percentile seconds } measuredAt }
      profile {
        targetSeconds throughputAtTarget cpu measuredAt
        gpuCounts { name count }
        latencies { batchSize throughput latencyMean latencyP50 latencyP90 }
      }
      familyFriendly { score low high samples judge measuredAt failingExamples { probe reply reason } categories { category count score { value low high } } }
      numBattles numWins numTies winRatio ineligibleReason
      segments(first: 12) { tag numBattles numVoters winRatio { value low high } }
      unratedBattles { reason count }
      leaderboardEntry { rank bestRank worstRank group rating { value low high numVoters } }
      ratingHistory { at battles rating { value low high } }
      retirement { at reason battles rating bar evidence poolSize }
      feedback {
        numReplies numVoters likes { value low high } dislikes { value low high } edits { value low high } retries { value low high } continuations { value low high }
      }
      evaluation { judge measuredAt topics { topic mean standardError samples } }
    }
  }
  ${PARAMS} ${FORMAT}`;

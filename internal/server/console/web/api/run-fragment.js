/** What `runsCard` reads of a run. */
export const RUN_WITH_STAGES = /* GraphQL */ `
  fragment RunWithStages on PipelineRun {
    id kind status waitingFor createdAt startedAt finishedAt
    stages { name status attempt startedAt seconds progress { done total unit } error { code message hint } }
  }`;

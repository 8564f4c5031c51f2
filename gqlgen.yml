schema:
  - graph/*.graphqls

exec:
  layout: follow-schema
  dir: graph
  package: graph
  filename_template: "{name}.generated.go"

model:
  filename: graph/models.generated.go
  package: graph

resolver:
  layout: follow-schema
  dir: resolvers
  package: resolvers
  filename_template: "{name}.go"
  omit_template_comment: true

omit_gqlgen_file_notice: true
omit_root_models: true
omit_enum_json_marshalers: true
skip_mod_tidy: true
# The next build reports the same, in half the time.
skip_validation: true

# The transport, internal/server/gql, reads these from the schema before an operation runs.
directives:
  opensBattle: {skip_runtime: true}
  createsVisitor: {skip_runtime: true}
  open: {skip_runtime: true}
  finite: {skip_runtime: true}
  shared: {skip_runtime: true}

# A GraphQL type binds to the Go type of the same name in these packages.
autobind:
  - github.com/tiltyard/tiltyard/graph
  - github.com/tiltyard/tiltyard/ent
  - github.com/tiltyard/tiltyard/ent/record

models:
  # core.graphqls
  Int: {model: [github.com/99designs/gqlgen/graphql.Int]}
  Int64: {model: github.com/99designs/gqlgen/graphql.Int64}
  Time: {model: github.com/tiltyard/tiltyard/graph.Time}
  Date: {model: github.com/99designs/gqlgen/graphql.String}
  Cursor: {model: github.com/tiltyard/tiltyard/graph.Cursor}
  Node: {model: github.com/tiltyard/tiltyard/ent.Noder}
  ErrorCode: {model: github.com/tiltyard/tiltyard/internal/fault.Code}

  # share.graphqls
  Share: {model: github.com/tiltyard/tiltyard/internal/rating.Share}

  # account.graphqls
  Role: {model: github.com/tiltyard/tiltyard/internal/viewer.Role}
  Viewer: {model: github.com/tiltyard/tiltyard/internal/viewer.Viewer, fields: {voter: {resolver: true}, teammates: {resolver: true}}}
  DeveloperCreateInput: {model: github.com/tiltyard/tiltyard/internal/auth.NewDeveloper}
  Developer: {fields: {keys: {resolver: true}}}
  ApiKey: {model: github.com/tiltyard/tiltyard/ent.APIKey}

  # submission.graphqls
  Submission:
    fields:
      members: {resolver: true}
      statusChanges: {resolver: true}
      recentFailures: {resolver: true}
      runs: {resolver: true}
      familyFriendly: {resolver: true}
      warnings: {resolver: true}
      ratingHistory: {resolver: true}
  SubmissionKind: {model: github.com/tiltyard/tiltyard/ent/submission.Kind}
  SubmissionStatus:
    model:
      - github.com/tiltyard/tiltyard/ent/submission.Status
      - github.com/tiltyard/tiltyard/ent/statuschange.From
      - github.com/tiltyard/tiltyard/ent/statuschange.To
  StatusReason: {model: github.com/tiltyard/tiltyard/ent/statuschange.Reason}
  StatusChange: {fields: {at: {fieldName: CreatedAt}}}
  StatusUpdate: {model: github.com/tiltyard/tiltyard/internal/submission.StatusUpdate}
  AdapterBase: {model: github.com/tiltyard/tiltyard/internal/model/hub.Ref}
  ReplyFailure: {fields: {at: {fieldName: CreatedAt}}}
  Alias: {model: github.com/tiltyard/tiltyard/ent.SubmissionAlias}

  # alias.graphqls
  AliasChange: {fields: {at: {fieldName: CreatedAt}}}
  AliasChangeReason: {model: github.com/tiltyard/tiltyard/ent/aliaschange.Reason}
  AliasRollbackInput: {model: github.com/tiltyard/tiltyard/internal/submission.AliasRollbackInput}

  # settings.graphqls
  Quantization: {model: github.com/99designs/gqlgen/graphql.String}
  Formatter: {model: github.com/tiltyard/tiltyard/internal/prompt.Formatter}
  FormatterPreset: {model: github.com/tiltyard/tiltyard/internal/prompt.Preset}

  # submit.graphqls
  SubmissionInput: {model: github.com/tiltyard/tiltyard/internal/submission.Input}
  SubmissionResubmitInput: {model: github.com/tiltyard/tiltyard/internal/submission.ResubmitInput}
  BlendCreateInput: {model: github.com/tiltyard/tiltyard/internal/submission.BlendInput}
  EndpointCreateInput: {model: github.com/tiltyard/tiltyard/internal/submission.EndpointInput}
  SubmissionReport: {model: github.com/tiltyard/tiltyard/internal/submission.Report}
  EndpointReport: {model: github.com/tiltyard/tiltyard/internal/submission.EndpointReport}
  PromptCut: {model: github.com/tiltyard/tiltyard/internal/prompt.Cut}

  # upload.graphqls
  UploadCreateInput: {model: github.com/tiltyard/tiltyard/internal/fleet/upload.Input}
  UploadFileInput: {model: github.com/tiltyard/tiltyard/internal/model/manifest.File}
  UploadPartInput: {model: github.com/tiltyard/tiltyard/internal/model/manifest.Part}
  UploadFile: {model: github.com/tiltyard/tiltyard/internal/model/manifest.File}
  Upload: {model: github.com/tiltyard/tiltyard/ent.Upload}

  # lifecycle.graphqls
  GpuVendor: {model: github.com/tiltyard/tiltyard/internal/submission.Vendor}

  # safety.graphqls
  SafetyGateStatus: {model: github.com/tiltyard/tiltyard/internal/submission.GateStatus}

  # measurement.graphqls
  GpuCount: {model: github.com/tiltyard/tiltyard/ent/record.GPUCount}

  # run.graphqls
  PipelineRun: {fields: {children: {resolver: true}, developer: {resolver: true}}}
  RunScope: {model: github.com/tiltyard/tiltyard/internal/run.Scope}
  RunKind: {model: github.com/tiltyard/tiltyard/ent/pipelinerun.Kind}
  RunStatus: {model: github.com/tiltyard/tiltyard/ent/pipelinerun.Status}
  RunEventKind: {model: github.com/tiltyard/tiltyard/ent/runevent.Kind}
  StageError: {model: github.com/tiltyard/tiltyard/internal/fault.Error}

  # chat.graphqls
  Sender: {model: github.com/tiltyard/tiltyard/internal/prompt.Sender}
  MessageInput: {model: github.com/tiltyard/tiltyard/internal/prompt.Message}
  ConversationInput: {model: github.com/tiltyard/tiltyard/internal/prompt.Conversation}
  ChatEvent: {model: github.com/tiltyard/tiltyard/internal/chat.Event}
  Reply: {model: github.com/tiltyard/tiltyard/internal/chat.Reply}
  Candidate: {model: github.com/tiltyard/tiltyard/internal/chat.Candidate}
  CandidateFlaw: {model: github.com/tiltyard/tiltyard/internal/replytext.Flaw}

  # feedback.graphqls
  RecordedReply: {model: github.com/tiltyard/tiltyard/internal/arena/feedback.Reply}
  ReplyFeedbackInput: {model: github.com/tiltyard/tiltyard/internal/arena/feedback.Input}
  Signal: {model: github.com/tiltyard/tiltyard/internal/arena/feedback.Signal}
  FeedbackRates: {model: github.com/tiltyard/tiltyard/internal/arena/feedback.Rates}
  FeedbackSegment: {model: github.com/tiltyard/tiltyard/internal/arena/feedback.Segment}

  # fleet.graphqls
  HoldRole: {model: github.com/tiltyard/tiltyard/ent/hold.Role}
  ArtifactStatus: {model: github.com/tiltyard/tiltyard/ent/artifact.Status}
  ArtifactHolders: {model: github.com/tiltyard/tiltyard/internal/fleet.Holders}
  EngineHealth: {model: github.com/tiltyard/tiltyard/internal/serving.Health}
  EngineStatus: {model: github.com/tiltyard/tiltyard/internal/serving.Status}
  Device:
    model: github.com/tiltyard/tiltyard/internal/serving/local.DeviceUse
    fields:
      vendor: {resolver: true}
      totalBytes: {fieldName: Total}
      freeBytes: {fieldName: Free}
      reservedBytes: {fieldName: Reserved}
      availableBytes: {fieldName: Available}
  DeviceEngine: {model: github.com/tiltyard/tiltyard/internal/serving/local.EngineUse}

  # battle.graphqls
  Battle: {model: github.com/tiltyard/tiltyard/internal/arena.Battle}
  BattleCreateInput: {model: github.com/tiltyard/tiltyard/internal/arena.BattleInput}
  Outcome: {model: github.com/tiltyard/tiltyard/internal/rating.Outcome}
  BattleStatus: {model: github.com/tiltyard/tiltyard/ent/battle.Status}
  Conversation: {model: github.com/tiltyard/tiltyard/internal/prompt.Conversation}
  Message: {model: github.com/tiltyard/tiltyard/internal/prompt.Message}

  # segment.graphqls
  Segment:
    model: github.com/tiltyard/tiltyard/internal/tag.Segment
    fields:
      numBattles: {fieldName: Count}
      numVoters: {fieldName: Voters}
      winRatio: {fieldName: Share}
  BattleFilter: {model: github.com/tiltyard/tiltyard/internal/arena.BattleFilter}
  BattleResult: {model: github.com/tiltyard/tiltyard/internal/arena.Result}

  # leaderboard.graphqls
  Rating: {model: github.com/tiltyard/tiltyard/internal/arena/board.Rating}
  RatingSnapshot: {fields: {at: {fieldName: CreatedAt}}}
  LeaderboardConnection: {model: github.com/tiltyard/tiltyard/internal/arena.Leaderboard}
  LeaderboardEntry: {model: github.com/tiltyard/tiltyard/internal/arena.Row}
  LeaderboardFilter: {model: github.com/tiltyard/tiltyard/internal/arena/board.Filter}
  LeaderboardOrderField: {model: github.com/tiltyard/tiltyard/internal/arena/board.OrderField}
  HeadToHead: {model: github.com/tiltyard/tiltyard/internal/arena.HeadToHead}
  Arena: {model: github.com/tiltyard/tiltyard/internal/arena.State}
  UnratedCount: {model: github.com/tiltyard/tiltyard/internal/arena.UnratedCount}
  Retirement: {fields: {reason: {resolver: true}}}

  # voters.graphqls
  Voter: {model: github.com/tiltyard/tiltyard/internal/arena/voters.Voter}
  VoterFilter: {model: github.com/tiltyard/tiltyard/internal/arena/voters.Filter}
  VoterOddity: {model: github.com/tiltyard/tiltyard/internal/arena/voters.Oddity}
  VoterOrder: {model: github.com/tiltyard/tiltyard/internal/arena/voters.Order}

  # abtest.graphqls
  ABTestCreateInput: {model: github.com/tiltyard/tiltyard/internal/arena/experiment.ABTestInput}
  ABTest: {fields: {detail: {resolver: true}}}
  ABTestStatus: {model: github.com/tiltyard/tiltyard/ent/abtest.Status}
  ABTestVerdict: {model: github.com/tiltyard/tiltyard/ent/abtest.Verdict}

  # experiment.graphqls
  Experiment: {model: github.com/tiltyard/tiltyard/internal/arena/experiment.Experiment, fields: {comparison: {resolver: true}}}
  ExperimentArm: {model: github.com/tiltyard/tiltyard/internal/arena/experiment.Arm}
  ExperimentCreateInput: {model: github.com/tiltyard/tiltyard/internal/arena/compare.ExperimentInput}
  VariationInput: {model: github.com/tiltyard/tiltyard/internal/submission.Variation}
  ArmStatus: {model: github.com/tiltyard/tiltyard/ent/experimentarm.Status}
  ReplyCost: {model: github.com/tiltyard/tiltyard/ent/record.Cost}

  # comparison.graphqls
  Comparison: {fields: {submissions: {resolver: true}, standings: {resolver: true}}}
  ComparisonCreateInput: {model: github.com/tiltyard/tiltyard/internal/arena/compare.Input}
  ComparisonJudge: {model: github.com/tiltyard/tiltyard/ent/comparison.Judge}
  ComparisonMatch: {model: github.com/tiltyard/tiltyard/internal/arena/compare.Match}
  ComparisonStanding: {model: github.com/tiltyard/tiltyard/internal/arena/compare.Standing}

  # training.graphqls
  LearnedReward: {fields: {status: {resolver: true}}}
  RewardStatus: {model: github.com/tiltyard/tiltyard/ent/learnedreward.Status}
  PairSignal: {model: github.com/99designs/gqlgen/graphql.String}
  RewardTrainInput: {model: github.com/tiltyard/tiltyard/internal/arena/training.Input}

  # webhook.graphqls
  WebhookCreateInput: {model: github.com/tiltyard/tiltyard/internal/webhook.Input}
  WebhookUpdateInput: {model: github.com/tiltyard/tiltyard/internal/webhook.Changes}
  DeliveryStatus: {model: github.com/tiltyard/tiltyard/ent/webhookdelivery.Status}

  # usage.graphqls
  Usage: {model: github.com/tiltyard/tiltyard/internal/usage.Row}
  UsageTotal: {model: github.com/tiltyard/tiltyard/internal/usage.Amount}
  UsageFilter: {model: github.com/tiltyard/tiltyard/internal/usage.Filter}
  UsageDimension: {model: github.com/tiltyard/tiltyard/internal/usage.Dimension}

// Selections that several operations share.

export const ERRORS = /* GraphQL */ `fragment Errors on UserError { code field message retryAfterSeconds }`;

export const PARAMS = /* GraphQL */ `
  fragment Params on GenerationParams {
    temperature topP minP topK presencePenalty frequencyPenalty repetitionPenalty maxInputTokens maxOutputTokens bestOf stoppingWords trimUnfinished
  }`;

export const FORMAT = /* GraphQL */ `
  fragment Format on Formatter { memoryTemplate promptTemplate botTemplate userTemplate responseTemplate truncateByMessage own }`;

export const STARTED = /* GraphQL */ `fragment Started on SubmissionPayload { submission { slug } userErrors { ...Errors } } ${ERRORS}`;

// What a dry run found.
import { FORMAT } from '../../api/fragments.js';
import { h } from '../../ui/dom.js';
import { bytes, count, plural, rankedBy } from '../../ui/format.js';
import { facts, note, verbatim } from '../../ui/parts.js';
import { notice } from '../../ui/states.js';

export const REPORT = /* GraphQL */ `
  fragment Report on SubmissionReport {
    modelRepo revision modelArchitecture modelNumParameters modelSize quantization private unlisted base { repo }
    rewardModel rewardLabel rewardDirection rewardLabels rewardInput
    downloadBytes artifactBytes memoryBytes modelInput inputTokens warnings
    generationParams { maxInputTokens } formatter { ...Format } rewardFormatter { ...Format }
    cut { memoryCharacters promptCharacters messages messageCharacters }
  }
  ${FORMAT}`;
export const ENDPOINT_REPORT = /* GraphQL */ `fragment EndpointReport on EndpointReport { model displayName private unlisted modelInput warnings }`;

/**
 * @typedef {Record<'modelRepo' | 'revision' | 'modelArchitecture' | 'modelSize' | 'quantization' | 'rewardModel' | 'modelInput', string>
 *   & Record<'modelNumParameters' | 'downloadBytes' | 'artifactBytes' | 'memoryBytes' | 'inputTokens', number>
 *   & Record<'rewardLabel' | 'rewardDirection' | 'rewardInput', string | null> & { private: boolean, unlisted: boolean, formatter: { own: boolean }, rewardLabels: string[] | null }
 *   & { warnings: string[], base: { repo: string } | null, generationParams: { maxInputTokens: number }, cut: Record<string, number> }} Report
 */

/** @param {{ warnings: string[] }} report */
const passed = ({ warnings }) => [notice('info', 'The checks have passed. Nothing was stored.'), warnings.map((warning) => notice('warning', warning))];

/** @param {{ private: boolean, unlisted: boolean }} report */
const visibility = (report) => (report.private ? 'Private' : report.unlisted ? 'Unlisted' : 'Public');

/** @param {Pick<Report, 'private' | 'unlisted' | 'modelInput' | 'warnings'> & { model: string, displayName: string }} report */
export const endpointReportView = (report) => [
  passed(report),
  facts({ Name: report.displayName, Model: report.model, Visibility: visibility(report) }),
  note('A sample conversation as the server would get it:'),
  verbatim('The sample messages', report.modelInput),
];

/** @param {Report} report */
export function reportView(report) {
  const { cut } = report;
  const leftOut = [
    cut.memoryCharacters && `${plural(cut.memoryCharacters, 'character')} of the memory`,
    cut.promptCharacters && `${plural(cut.promptCharacters, 'character')} of the example prompt`,
    cut.messages && plural(cut.messages, 'message'),
    cut.messageCharacters && `${plural(cut.messageCharacters, 'character')} of a message`,
  ];
  return [
    passed(report),
    facts({
      Repo: report.modelRepo,
      Commit: h('code', report.revision),
      'Merged into': report.base?.repo,
      Visibility: visibility(report),
      Architecture: report.modelArchitecture,
      Parameters: `${report.modelSize} (${count(report.modelNumParameters)})`,
      Download: bytes(report.downloadBytes),
      Built: `${bytes(report.artifactBytes)} as ${report.quantization}`,
      Memory: `about ${bytes(report.memoryBytes)}`,
      Format: report.formatter.own && 'The model’s own template',
      'Ranked by': rankedBy(report),
      'Its labels': report.rewardLabels?.join(', '),
      'Left out': leftOut.filter(Boolean).join(', '),
    }),
    note(`A sample conversation as the model would read it, in ${count(report.inputTokens)} of ${plural(report.generationParams.maxInputTokens, 'token')}:`),
    verbatim('The sample prompt', report.modelInput),
    report.rewardInput && [note('And with a reply, as the reward model would:'), verbatim('The reward model’s sample', report.rewardInput)],
  ];
}

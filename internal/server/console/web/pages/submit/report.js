// What a dry run found.
import { h } from '../../ui/dom.js';
import { bytes, count, plural } from '../../ui/format.js';
import { facts, note, verbatim } from '../../ui/parts.js';
import { notice } from '../../ui/states.js';

export const REPORT = /* GraphQL */ `
  fragment Report on SubmissionReport {
    modelRepo revision modelArchitecture modelNumParameters modelSize quantization rewardModel
    downloadBytes artifactBytes memoryBytes modelInput inputTokens warnings
    generationParams { maxInputTokens }
    cut { memoryCharacters promptCharacters messages messageCharacters }
  }`;

/**
 * @typedef {Record<'modelRepo' | 'revision' | 'modelArchitecture' | 'modelSize' | 'quantization' | 'rewardModel' | 'modelInput', string>
 *   & Record<'modelNumParameters' | 'downloadBytes' | 'artifactBytes' | 'memoryBytes' | 'inputTokens', number>
 *   & { warnings: string[], generationParams: { maxInputTokens: number }, cut: Record<string, number> }} Report
 */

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
    notice('info', 'The checks have passed. Nothing was stored.'),
    report.warnings.map((warning) => notice('warning', warning)),
    facts({
      Repo: report.modelRepo,
      Commit: h('code', report.revision),
      Architecture: report.modelArchitecture,
      Parameters: `${report.modelSize} (${count(report.modelNumParameters)})`,
      Download: bytes(report.downloadBytes),
      Built: `${bytes(report.artifactBytes)} as ${report.quantization}`,
      Memory: `about ${bytes(report.memoryBytes)}`,
      'Ranked by': report.rewardModel,
      'Left out': leftOut.filter(Boolean).join(', '),
    }),
    note(`A sample conversation as the model would read it, in ${count(report.inputTokens)} of ${plural(report.generationParams.maxInputTokens, 'token')}:`),
    verbatim('The sample prompt', report.modelInput),
  ];
}

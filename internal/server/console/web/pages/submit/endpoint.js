// The form for an endpoint, new or resubmitted.
import { mutate } from '../../api/client.js';
import { ERRORS, STARTED } from '../../api/fragments.js';
import { fields, group } from '../../ui/form.js';
import { checkedForm, submitter } from './checked-form.js';
import { ENDPOINT, ENDPOINT_NAMES, ENDPOINT_SAMPLING, NO_STOPPING_WORDS } from './fields.js';
import { inputOf, resubmitInputOf, valuesOf } from './input.js';
import { RESUBMIT } from './model.js';
import { ENDPOINT_REPORT, endpointReportView } from './report.js';

/** @import { Submission } from '../../api/types.js' */
/** @import { Values } from '../../ui/form.js' */

const CHECK = /* GraphQL */ `
  mutation CheckEndpoint($input: EndpointCreateInput!) { endpointCheck(input: $input) { endpointReport { ...EndpointReport } userErrors { ...Errors } } }
  ${ENDPOINT_REPORT} ${ERRORS}`;
const CHECK_RESUBMIT = /* GraphQL */ `
  mutation CheckEndpointResubmit($input: SubmissionResubmitInput!) { submissionResubmitCheck(input: $input) { endpointReport { ...EndpointReport } userErrors { ...Errors } } }
  ${ENDPOINT_REPORT} ${ERRORS}`;
const CREATE = /* GraphQL */ `mutation CreateEndpoint($input: EndpointCreateInput!) { endpointCreate(input: $input) { ...Started } } ${STARTED}`;

/** @param {AbortSignal} signal @param {Submission} [origin] */
export function endpointForm(signal, origin) {
  const values = origin ? valuesOf(origin) : {};
  /** @param {Values} typed */
  const input = (typed) => (origin ? resubmitInputOf(origin, typed) : inputOf(typed));
  const submit = submitter(origin ? RESUBMIT : CREATE, signal);
  return checkedForm(
    [
      !origin && fields(ENDPOINT),
      group('Sampling', Boolean(origin), fields([...ENDPOINT_SAMPLING, NO_STOPPING_WORDS], values)),
      group('Names and visibility', Boolean(origin), fields(ENDPOINT_NAMES, values)),
    ],
    {
      verb: origin ? 'Resubmit' : 'Submit',
      promise: 'Check tests the settings, and shows the messages that the server would get. It sends and stores nothing.',
      blanks: origin ? {} : { name: '', url: '', model: '' },
      dryRun: async (typed) => endpointReportView((await mutate(origin ? CHECK_RESUBMIT : CHECK, input(typed), { signal })).endpointReport),
      submit: (typed) => submit(input(typed)),
    },
  ).view;
}

// Who judges and what is answered, for a comparison and for an experiment with a judge.
import { h } from '../../ui/dom.js';
import { fileField } from '../../ui/file-field.js';
import { field } from '../../ui/form.js';

/** @import { Values } from '../../ui/form.js' */

const JUDGES = { OWNER: 'You, blind', CHAT_MODEL: 'The server’s chat model', REWARD_MODEL: 'A reward model' };

export function judgeFields() {
  const conversations = fileField({ name: 'conversationsFile', label: 'Conversations', hint: 'A file of JSON, JSON Lines or YAML. Without one, the built-in conversations.' });
  const judge = field({ name: 'judge', label: 'Judge', options: JUDGES, wide: true });
  const reward = field({ name: 'rewardModelOf', label: 'Reward model of', wide: true, hint: 'A submission or a learned reward of yours. By default the first contestant that has one.' });

  function offerReward() {
    reward.hidden = judge.querySelector('select')?.value !== 'REWARD_MODEL';
    reward.querySelector('input')?.toggleAttribute('disabled', reward.hidden);
  }
  judge.addEventListener('change', offerReward);
  offerReward();

  return {
    element: h('div', { class: 'fields' }, judge, reward, conversations.element, field({ name: 'numConversations', label: 'Use only the first', kind: 'integer', placeholder: 'All' })),
    /** @param {Values} values @returns {Promise<Values>} */
    withFile: async (values) => ({ ...values, conversationsFile: await conversations.text() }),
  };
}

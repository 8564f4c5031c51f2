// A reply on a phone: how it is set, followed, stopped and replaced.
import assert from 'node:assert/strict';
import { PHONE, facts, onScreen, press, say, scenario, sees } from './scenario.js';

const SET_AS = {
  '*waves* and **bows**, ***deeply***': '<p><em>waves</em> and <strong>bows</strong>, <em><strong>deeply</strong></em></p>',
  '*says **no** softly*': '<p><em>says <strong>no</strong> softly</em></p>',
  '2*3*4, 2 * 3 * 4 and *cut off': '<p>2*3*4, 2 * 3 * 4 and *cut off</p>',
  '* waves *': '<p>* waves *</p>',
  '彼は*笑う*。': '<p>彼は<em>笑う</em>。</p>',
  'One\nline\n\nTwo': '<p>One\nline</p><p>Two</p>',
  'Pack:\n- rope\n  - long\n* *oil*\n3. go\n   now': '<p>Pack:</p><ul><li>rope<ul><li>long</li></ul></li><li><em>oil</em></li></ul><ol><li value="3">go\nnow</li></ol>',
  '`*a*`\n```js\n- *b*\n\n<i>\n```\nEnd': '<p><code>*a*</code></p><pre><code>- *b*\n\n&lt;i&gt;</code></pre><p>End</p>',
  '```Sure, it is 42': '<p>```Sure, it is 42</p>',
  '```Yes': '<pre><code>```Yes</code></pre>',
  '```\nstill coming': '<pre><code>still coming</code></pre>',
  '*<img src=x>* [a](b) ![c](d)': '<p><em>&lt;img src=x&gt;</em> [a](b) ![c](d)</p>',
};

await scenario(async (open) => {
  const page = await open(`/#key=${facts.adminKey}&page=/chat/${facts.slug}`, PHONE);
  /** What becomes of the event that ends a reply. */
  let ending = 'arrives';
  await page.routeWebSocket('**/graphql', (socket) => socket.connectToServer().onMessage((message) => {
    const last = message.includes('"reply":{') || message.includes('"complete"');
    if (!last || ending === 'arrives') socket.send(message);
    else if (ending === 'fails') socket.close();
  }));
  await page.reload();

  const set = await page.evaluate(async (texts) => {
    const { spoken } = await import('/console/talk/parts.js');
    return Object.fromEntries(texts.map((text) => [text, spoken(text).innerHTML.replace(/ dir="\w+"/g, '')]));
  }, Object.keys(SET_AS));
  assert.deepEqual(set, SET_AS);

  const [coming, kept] = [page.locator('.next .message'), page.locator('.transcript .message.bot')];
  ending = 'hangs';
  await say(page, 'Hello');
  await sees(coming, 'Reply 1.');
  await onScreen(coming, 'bottom');
  await press(page, 'Stop');
  ending = 'arrives';
  await press(page, 'Get a reply');
  await sees(kept, 'Reply 2.');
  const directions = await kept.locator('.text > p').evaluateAll((all) => all.map((paragraph) => getComputedStyle(paragraph).direction));
  assert.deepEqual(directions.slice(0, 2), ['rtl', 'ltr']);

  ending = 'fails';
  await press(page, 'Another reply');
  await onScreen(page.getByRole('alert'));
  await page.reload();
  await sees(kept, 'Reply 2.');
  await onScreen(page.getByRole('button', { name: 'Another reply' }));
  ending = 'arrives';
  await press(page, 'Another reply');
  await sees(kept, 'Reply 4.');
  assert.equal(await kept.count(), 1);

  // Another account goes on with the conversation, though the recorded replies are not its own.
  await page.goto(`/#key=${facts.key}&page=/chat/${facts.slug}`);
  await sees(page, /^ada$/);
  await say(page, 'And then?');
  await kept.nth(1).waitFor();
});

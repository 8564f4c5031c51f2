// Every page, filled with data, passes axe on a desktop in light colors and on a small phone in dark ones.
import assert from 'node:assert/strict';
import axe from 'axe-core';
import { facts, press, say, scenario, sees } from './scenario.js';

const SCREENS = [
  { viewport: { width: 1280, height: 800 }, colorScheme: 'light' },
  { viewport: { width: 340, height: 640 }, colorScheme: 'dark', hasTouch: true },
];

await scenario(async (open) => {
  const findings = [];
  for (const screen of SCREENS) {
    const page = await open('/#/sign-in', { ...screen, reducedMotion: 'reduce' });
    await page.evaluate(axe.source);

    async function audit(text) {
      await sees(page.getByRole('main'), text);
      const found = await page.evaluate(async () => {
        for (const panel of document.querySelectorAll('details')) panel.open = true;
        const { violations } = await window.axe.run({ resultTypes: ['violations'], preload: false });
        const excess = document.documentElement.scrollWidth - innerWidth;
        const clipped = [...document.querySelectorAll('.field select')].filter((select) => {
          const { width } = select.getBoundingClientRect();
          select.style.cssText = 'width: max-content; max-width: none';
          const needed = select.getBoundingClientRect().width;
          select.style.cssText = '';
          return needed > width + 1;
        });
        return [...clipped.map(({ name }) => `${name} is clipped`), ...violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id} at ${node.target}`)), ...(excess > 0 ? [`${excess}px too wide`] : [])];
      });
      findings.push(...found.map((finding) => `${page.url()}, ${screen.colorScheme}: ${finding}`));
    }

    await audit('Stay signed in');
    await page.goto(`/#key=${facts.adminKey}`);
    await audit('Bars are 95% intervals');
    await page.goto('/#/submissions');
    await audit('2 submissions');
    await page.goto(`/#/submissions/${facts.slug}`);
    await sees(page, 'replies passed');
    await audit('Requests at once');
    await press(page, 'Tear down');
    await audit('Its engine and weights are freed');
    await page.goto(`/#/submissions/${facts.slug}/resubmit`);
    await press(page, 'Check');
    await audit('The checks have passed');
    await page.goto('/#/submit?kind=endpoint');
    await press(page, 'Submit');
    await audit('Fill this in');
    await page.goto(`/#/chat/${facts.slug}`);
    await say(page, 'Hello');
    await audit('2 candidates');
    await page.goto('/#/vote');
    await sees(page, 'Two unnamed models');
    await say(page, 'Hello');
    await audit('Which reply is better?');
    await page.goto('/#/nowhere');
    await audit('No such page');
  }
  assert.deepEqual(findings, []);
});

// Checks a page as it stands with axe, on a small phone in dark colors and on a desktop in light ones.
import assert from 'node:assert/strict';
import axe from 'axe-core';

const SCREENS = [
  { viewport: { width: 340, height: 640 }, colorScheme: 'dark' },
  { viewport: { width: 1280, height: 720 }, colorScheme: 'light' },
];

/** It leaves the page at the desktop's size. */
export async function audit(page) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  for (const { viewport, colorScheme } of SCREENS) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme, reducedMotion: 'reduce' });
    const findings = await page.evaluate(async () => {
      const { violations } = await window.axe.run({ resultTypes: ['violations'], preload: false });
      const excess = document.documentElement.scrollWidth - innerWidth;
      return [...violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id} at ${node.target}`)), ...(excess > 0 ? [`${excess}px too wide`] : [])];
    });
    assert.deepEqual(findings, [], `${page.url()}, ${colorScheme}: ${findings.join('; ')}`);
  }
}

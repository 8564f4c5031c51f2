// What the scripts share. The Go test gives the facts as an argument, and takes cues on standard output.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { chromium } from 'playwright-core';

export const facts = JSON.parse(process.argv[2]);

/** It is long, so that only a hang fails a test on a busy machine. */
const PATIENCE_MS = 90_000;

/** Has the test do something, and waits until it has. */
export async function cue(name) {
  console.log(name);
  await once(process.stdin, 'data');
}

function findChromium() {
  const names = ['chromium', 'chromium-browser', 'google-chrome'];
  const onPath = names.flatMap((name) => process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, name)));
  return process.env.CHROMIUM || onPath.find((file) => fs.existsSync(file)) || assert.fail('Chromium is not on the PATH. Install it, or name it in CHROMIUM.');
}

/** The browser logs these itself, also where the page deals with them. */
const HANDLED = /^Failed to load resource: (net::ERR_(CONNECTION|EMPTY)|.* status of 4(01|29))|^WebSocket connection to /;

/**
 * Runs the steps with a function that opens a page in a profile of its own. Whatever they check, the
 * script also fails on an uncaught error, a breach of the content security policy, or a request to another host.
 */
export async function scenario(steps) {
  const browser = await chromium.launch({ executablePath: findChromium(), args: ['--disable-gpu', '--disable-quic'] });
  const faults = [];

  async function open(address, options) {
    const context = await browser.newContext({ baseURL: facts.url, locale: 'en-US', ...options });
    context.setDefaultTimeout(PATIENCE_MS);
    await context.route((url) => url.origin !== facts.url, (route) => {
      faults.push(`a request to ${route.request().url()}`);
      return route.abort();
    });
    const page = await context.newPage();
    page.on('pageerror', (error) => faults.push(error.stack));
    page.on('console', (message) => message.type() === 'error' && !HANDLED.test(message.text()) && faults.push(message.text()));
    await page.goto(address);
    return page;
  }

  try {
    await steps(open);
    assert.deepEqual(faults, []);
  } catch (error) {
    console.error(error, faults);
    for (const page of browser.contexts().flatMap((context) => context.pages())) console.error(`\n${page.url()} shows:\n${await page.innerText('body')}`);
    process.exitCode = 1;
  } finally {
    await browser.close();
    process.stdin.destroy();
  }
}

/** Waits until the text shows within a page or a locator. */
export const sees = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();

export const press = (within, name) => within.getByRole('button', { name, exact: true }).click();

export const follow = (within, name) => within.getByRole('link', { name, exact: true }).first().click();

export const hasStatus = (page, status) => page.locator(`.heading [role=status] [data-status=${status}]`).waitFor();

export async function say(page, text) {
  await page.getByLabel('Message').fill(text);
  await page.keyboard.press('Enter');
}

/** Presses a verb's button, and then its like in the dialog. */
export async function confirm(page, verb) {
  await press(page, verb);
  await press(page.getByRole('dialog'), verb);
  await page.getByRole('dialog').waitFor({ state: 'detached' });
}

export const PHONE = { viewport: { width: 360, height: 640 }, colorScheme: 'dark', hasTouch: true };

/** Waits until the top or the bottom edge of an element is on the screen, with nothing over it. */
export async function onScreen(locator, edge = 'top') {
  await locator.page().waitForFunction(([element, side]) => {
    const box = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(box.left + box.width / 2, side === 'top' ? box.top + 2 : box.bottom - 2));
  }, [await locator.elementHandle(), edge]);
}

/** Catches the next request whose body holds the text. `route` resolves when it has come, and it hangs until the script does something with it. */
export async function intercept(page, text) {
  let caught;
  const route = new Promise((resolve) => (caught = resolve));
  await page.route('**/graphql', (candidate) => {
    if (!caught || !candidate.request().postData().includes(text)) return candidate.fallback();
    caught(candidate);
    caught = null;
  });
  return { route };
}

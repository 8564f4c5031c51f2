// Puts the files that bundle/pins.json names beside it, with their licenses, for the next build to embed.
// It needs npm and tar, and no installed package.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const folder = fileURLToPath(new URL('bundle', import.meta.url));
const pins = JSON.parse(fs.readFileSync(path.join(folder, 'pins.json'), 'utf8'));

const target = (pin) => path.join(folder, path.basename(pin.path));
const matches = (pin, content) => pin.integrity === `sha384-${createHash('sha384').update(content).digest('base64')}`;
const present = (pin) => fs.existsSync(target(pin)) && matches(pin, fs.readFileSync(target(pin)));

function fetchPin(pin, scratch) {
  const run = (program, ...args) => execFileSync(program, args, { cwd: scratch, stdio: 'pipe', maxBuffer: 1 << 26, timeout: 60_000 });
  const archive = run('npm', 'pack', pin.package, '--silent', '--prefer-offline', '--fetch-retries=0', '--fetch-timeout=15000').toString().trim();
  const content = run('tar', '-xzOf', archive, `package/${pin.path}`);
  if (!matches(pin, content)) {
    console.error(`${pin.path} of ${pin.package} does not have the pinned hash, and is left out.`);
    return;
  }
  fs.writeFileSync(path.join(folder, `${pin.package.split('@')[0]}.LICENSE.txt`), run('tar', '-xzOf', archive, 'package/LICENSE'));
  fs.writeFileSync(target(pin), content);
}

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'tiltyard-bundle-'));
try {
  for (const pin of pins) if (!present(pin)) fetchPin(pin, scratch);
} catch {
  // The registry is out of reach. The build goes on, and its GraphiQL loads from the CDN.
} finally {
  fs.rmSync(scratch, { recursive: true });
}

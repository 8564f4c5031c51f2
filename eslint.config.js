import js from '@eslint/js';
import globals from 'globals';

const BROWSER = 'internal/server/console/web/**';

export default [
  { ignores: ['internal/server/console/bundle/', '.tools/', 'bin/', 'data/', 'dist/'] },
  js.configs.recommended,
  { rules: { eqeqeq: ['error', 'always', { null: 'ignore' }], 'no-var': 'error', 'prefer-const': 'error' } },
  { ignores: [BROWSER], languageOptions: { globals: globals.node } },
  // Their callbacks run in the page.
  { files: ['e2e/browser/**'], languageOptions: { globals: globals.browser } },
  {
    files: [BROWSER],
    languageOptions: { globals: globals.browser },
    rules: {
      'no-eval': 'error',
      'no-implied-eval': 'error',
      // Not every browser enforces Trusted Types.
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'setHTMLUnsafe', 'createContextualFragment'].map((property) => ({
          property,
          message: 'Build elements with h(), so that text stays text.',
        })),
      ],
    },
  },
];

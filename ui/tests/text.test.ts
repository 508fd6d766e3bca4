import { asText, commandLine, duration, missingRule } from "../src/text";

test.for([
  [asText, "a\x1b[2J\r\u202eb\n\té", "a\\x1b[2J\\x0d\\u{202e}b\n\té"],
  [commandLine, ["sh", "-c", "echo 'x'", ""], "sh -c 'echo '\\''x'\\''' ''"],
  [duration, -5, "0s"],
  [duration, 3_659_000, "1h 0m"],
  [duration, 200_000_000, "2d"],
  [missingRule, 'pods "x" not found', undefined],
  [
    missingRule,
    'User "a" cannot create resource "pods/exec" in API group "" in the namespace "n"',
    '- apiGroups: [""]\n  resources: ["pods/exec"]\n  verbs: ["create"]',
  ],
])("case %#", ([convert, input, expected]) => {
  expect(convert(input)).toBe(expected);
});

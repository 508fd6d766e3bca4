# shellcheck shell=sh disable=SC2154
# The second half of a download. $1: a token.
# Prints a line, "folder" or "file SIZE MODE"; then an archive of the folder at $path, or the
# file; then the token. It stays until its input ends, so that none of that is dropped.
# Code 127 says that a tool is missing.
[ -e "$path" ] || fail "there is no such file or folder"
[ -r "$path" ] || fail "permission denied"
if [ -d "$path" ]; then
  command -v tar >/dev/null || exit 127
  echo folder
  tar -c -f - -C "$path" .
else
  [ -f "$path" ] || fail "it is neither a file nor a folder"
  command -v cat >/dev/null || exit 127
  echo "file $(stat -L -c '%s %a' "$path" 2>/dev/null)"
  cat "$path"
fi
code=$?
printf %s "$1"
read -r _
exit $code

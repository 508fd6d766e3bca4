# shellcheck shell=sh disable=SC2154
# Prints a header line, the file or a tar of the folder at $path, and the token $1; then waits to be read.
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

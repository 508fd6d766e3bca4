# shellcheck shell=sh disable=SC2154
# The second half of a download. $1: a token.
# Prints a line, "folder" or "file SIZE MODE"; then an archive of the folder at $path, or the
# file; then the token. It stays until it reads a line, so that none of that is dropped.
# Code 127 says that a tool is missing.
token=$1

# Runs a command and then prints the token, unless it is told to stop.
send() {
  trap 'kill -KILL $!; wait; exit 1' TERM
  "$@" &
  wait $!
  code=$?
  trap - TERM
  printf %s "$token"
  exit $code
}

[ -e "$path" ] || fail "there is no such file or folder"
[ -r "$path" ] || fail "permission denied"
if [ -d "$path" ]; then
  command -v tar >/dev/null || exit 127
  echo folder
  send tar -c -f - -C "$path" . &
else
  [ -f "$path" ] || fail "it is neither a file nor a folder"
  command -v cat >/dev/null || exit 127
  echo "file $(stat -L -c '%s %a' "$path" 2>/dev/null)"
  send cat "$path" &
fi
# When the client goes away the input ends, but the output stays open and blocks for ever.
read -r _ || kill $!
wait $!

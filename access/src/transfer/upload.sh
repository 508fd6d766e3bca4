# shellcheck shell=sh
# Reads a tar that holds `item` and then `complete`, and only then moves the item to $path, or into it under the name $2.
for tool in tar mkdir mv rm; do command -v $tool >/dev/null || exit 127; done
case $path in */) path=$path$2 ;; *) [ ! -d "$path" ] || path=$path/$2 ;; esac
mkdir -p "${path%/*}/" || exit 1
work=${path%/*}/.stepshell-$1
mkdir "$work" 2>/dev/null || { [ -w "$path" ] && work=/tmp/.stepshell-$1 && mkdir "$work"; } || fail "cannot write there"
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT PIPE TERM
echo ready
{ tar -x -o -f - -C "$work" && [ -e "$work/complete" ]; } || fail "the copy was cut short"
if [ -d "$path" ]; then
  cp -R -P "$work/item/." "$path"
elif [ -d "$work/item" ] && [ -e "$path" ]; then
  fail "it is a file, and a folder cannot replace it"
else
  [ ! -x "$path" ] || chmod +x "$work/item"
  # An input artifact is a mount of one file, which can be written but not replaced.
  mv -f "$work/item" "$path" 2>/dev/null || cat "$work/item" >"$path"
fi

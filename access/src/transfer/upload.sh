# shellcheck shell=sh
# The second half of an upload. $1: a token. $2: the item's name, if $path is a folder.
# Prints "ready", and reads an archive that holds `item` and then `complete`. Only a whole
# archive's item is moved to $path. Code 127 says that a tool is missing.
for tool in tar mkdir mv rm; do
  command -v $tool >/dev/null || exit 127
done
case $path in
  */) path=$path$2 ;;
  *) [ ! -d "$path" ] || path=$path/$2 ;;
esac
mkdir -p "${path%/*}/" || exit 1
# Unpack next to $path or, where only $path itself can be written, in /tmp.
work=${path%/*}/.stepshell-$1
if ! mkdir "$work" 2>/dev/null; then
  work=/tmp/.stepshell-$1
  { [ -w "$path" ] && mkdir "$work"; } || fail "cannot write there"
fi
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

# shellcheck shell=sh
# The first half of a copy's script: sets $path, and takes two arguments off.
# $1: "within" the container itself, or "beside" it in a debug container, where the target's
# files are under its process. $2: the path as the user gave it.
fail() {
  echo "$1" >&2
  exit 1
}
case $1:$2 in
  beside:/*) base=${STEPSHELL_TARGET:?}/root path=$base$2 ;;
  beside:*) base=${STEPSHELL_TARGET:?}/cwd path=$base/$2 ;;
  *:/*) path=$2 base=$2 ;;
  *) path=./$2 base=./$2 ;;
esac
# An absolute link below $base would lead into the debug container's own files.
part=$path
while [ "$part" != "$base" ]; do
  link=$(readlink "$part" 2>/dev/null)
  case $link in /*) fail "${part#"$base"} is a link to $link; give the path by that" ;; esac
  part=${part%/*}
done
shift 2

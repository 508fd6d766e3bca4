# shellcheck shell=sh
# The first half of a copy's script: sets $path, and takes two arguments off.
# $1: "within" the container itself, or "beside" it in a debug container, where the target's
# files are under its process. $2: the path as the user gave it.
runner=$1 given=$2 root=
shift 2
[ "$runner" = within ] || root=${STEPSHELL_TARGET:?}/root
# The tools' complaints are read by a program.
export LC_ALL=C

fail() {
  printf '%s\n' "$1" >&2
  exit 1
}

# Prints the home folder of the user $1, or with no name that of the container's own.
home_of() {
  if [ -n "$1" ]; then
    while IFS=: read -r user _ _ _ _ folder _; do
      [ "$user" != "$1" ] || printf %s "$folder"
    done <"$root/etc/passwd"
  elif [ "$runner" = within ]; then
    printf %s "$HOME"
  else
    tr '\0' '\n' <"$STEPSHELL_TARGET/environ" | sed -n 's/^HOME=//p'
  fi
}

# In a debug container, an absolute link in the path $1 would lead into that container's own files.
refuse_absolute_links() {
  [ "$runner" = beside ] || return 0
  part=$1
  while [ "$part" != "$base" ]; do
    if [ -L "$part" ]; then
      link=$(readlink "$part")
      case $link in /*) fail "${part#"$base"} is a link to $link; give the path by that" ;; esac
    fi
    part=${part%/*}
  done
}

# As in a shell, ~NAME is an ordinary name if there is no such user.
case $given in \~*)
  first=${given%%/*}
  home=$(home_of "${first#?}" 2>/dev/null)
  if [ -n "$home" ]; then
    given=$home${given#"$first"}
  elif [ "$first" = \~ ]; then
    fail "the container has no HOME; give the whole path"
  fi
  ;;
esac
case $runner:$given in
  *:/*) base=$root path=$root$given ;;
  beside:*) base=$STEPSHELL_TARGET/cwd path=$base/$given ;;
  *) path=./$given ;;
esac
refuse_absolute_links "$path"

# shellcheck shell=sh disable=SC2154
# How an upload's files take their places. Each old file stays whole until its new one is.
draft='' seen=0 warnings=0 reserved_in='' reservations=''

# Only the start of stderr is kept, and a failure has to fit there too.
warn() {
  warnings=$((warnings + 1))
  [ $warnings -gt 3 ] || printf 'warning: %s\n' "$1" >&2
  [ $warnings != 4 ] || echo "warning: the same goes for more files" >&2
}

# Sets $target to what the path $1 leads to, which need not exist.
follow() {
  target=$1 hops=0
  while [ -L "$target" ]; do
    refuse_absolute_links "$target"
    hops=$((hops + 1))
    [ $hops -le 40 ] || fail "${1#"$root"} is a circle of links"
    link=$(readlink "$target")
    case $link in
      /*) target=$link ;;
      *) target=${target%/*}/$link ;;
    esac
  done
  [ $hops = 0 ] || refuse_absolute_links "$target"
}

# Calls the function $1 with each new thing in $2 and its place in $3. Folders are merged.
walk() {
  # A sign of life for the client, since a large folder takes a while.
  seen=$((seen + 1))
  [ $((seen % 100)) != 0 ] || echo
  if [ -L "$2" ]; then
    "$1" "$2" "$3"
    return
  fi
  follow "$3"
  set -- "$1" "$2" "$target"
  # Nothing can be moved out of a read-only folder, nor can the folder itself.
  if [ -d "$2" ] && [ ! -w "$2" ]; then chmod u+w "$2"; fi
  if [ -d "$2" ] && [ -d "$3" ]; then
    for entry in "$2"/* "$2"/.[!.]* "$2"/..?*; do
      if [ -e "$entry" ] || [ -L "$entry" ]; then walk "$1" "$entry" "$3/${entry##*/}"; fi
    done
  else
    "$1" "$2" "$3"
  fi
}

# Fails if another new thing is bound for the place $1, as an old link can lead two to one.
# Each place is noted as an empty file, under its folder's device and inode.
reserve() {
  if [ "${1%/*}/" != "$reserved_in" ]; then
    reserved_in=${1%/*}/
    reservations=$work/reserved/$(stat -L -c %d-%i "$reserved_in") || exit 1
    mkdir -p "$reservations" || exit 1
  fi
  [ ! -e "$reservations/${1##*/}" ] ||
    fail "a link leads two of the files to ${1#"$root"}; remove the link first"
  true >"$reservations/${1##*/}" || exit 1
}

# Fails unless the new thing $1 can take the place $2.
check() {
  reserve "$2"
  if [ -L "$2" ] || [ ! -e "$2" ]; then return; fi
  [ ! -d "$2" ] || fail "${2#"$root"} is a folder, and a file cannot replace it"
  [ -f "$2" ] || fail "${2#"$root"} is neither a file nor a folder"
  [ -L "$1" ] || [ ! -d "$1" ] || fail "${2#"$root"} is a file, and a folder cannot replace it"
}

# Moves $1 to $2 by way of a draft beside it: between two disks, mv would remove the old file first.
place() {
  draft=${2%/*}/.stepshell-$token.new
  if [ -f "$2" ] && [ ! -L "$1" ]; then
    replace "$1" "$2"
    return
  fi
  mv "$1" "$draft" || exit 1
  # mv would move into a folder that the old link leads to.
  [ ! -L "$2" ] || rm -f "$2" || exit 1
  mv -f "$draft" "$2" || exit 1
}

# Gives the file $2 the content of $1, and keeps its owner and mode.
replace() {
  rights=$(stat -c '%u:%g %a' "$2") || exit 1
  owner=${rights% *} mode=${rights#* } lost_owner=
  if ! { chown "$owner" "$1" && chmod "$mode" "$1"; } 2>/dev/null; then
    if [ -w "$2" ]; then
      overwrite "$1" "$2"
      return
    fi
    chmod "$mode" "$1" && chmod ug-s "$1" || exit 1
    lost_owner=$owner
  fi
  if ! mv "$1" "$draft" 2>/dev/null; then
    rm -f "$draft" 2>/dev/null
    overwrite "$1" "$2"
  elif ! mv -f "$draft" "$2" 2>/dev/null; then
    # An input artifact is a mount of one file, which can be written but not replaced.
    overwrite "$draft" "$2"
    rm -f "$draft"
  elif [ -n "$lost_owner" ]; then
    warn "${2#"$root"} could not keep its owner, $lost_owner"
  fi
}

# Writes the content of $1 into the file $2 itself, and puts the old content back if that fails.
overwrite() {
  true >>"$2" && cat "$2" >"$work/old" || exit 1
  trap '' HUP INT PIPE TERM
  if ! cat "$1" >"$2"; then
    rm -f "$1"
    cat "$work/old" >"$2" && exit 1
    trap - EXIT
    fail "damaged: ${2#"$root"} could not be put back; its old content is in ${work#"$root"}/old"
  fi
  trap 'exit 1' HUP INT PIPE TERM
}

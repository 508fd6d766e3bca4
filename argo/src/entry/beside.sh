# shellcheck shell=sh disable=SC2016
# Runs a command in a debug container, with the environment of the container that is debugged.
#   $1: that target's container id if the pod shares processes, else empty
#   $2: the target's name if a person is to be greeted, else empty
#   the rest: the command
STEPSHELL_TARGET=/proc/1
if [ -n "$1" ]; then
  # The lowest process id among those whose cgroup names the container.
  found=$(grep -ls "$1" /proc/[0-9]*/cgroup | sort -t/ -k3 -n | head -n 1)
  STEPSHELL_TARGET=${found%/cgroup}
fi

# Prints its NAME=VALUE arguments as quoted exports, less what would break this image's own programs.
take='for v; do
  case $v in
    PATH=* | HOME=* | PWD=* | TERM=* | LD_* | STEPSHELL_*) ;;
    *) command export "$v" ;;
  esac
done
export -p'
eval "$({ xargs -0 sh -c "$take" sh <"$STEPSHELL_TARGET/environ"; } 2>/dev/null)"
export STEPSHELL_TARGET

if [ -n "$2" ]; then
  echo "stepshell: this is a debug container. The files of $2 are under $STEPSHELL_TARGET/root"
fi
shift 2
exec "$@"

# shellcheck shell=sh disable=SC2016
# In a debug container: finds the target's process, by the container id in $1 if the pod shares processes.
STEPSHELL_TARGET=/proc/1
if [ -n "$1" ]; then
  found=$(grep -ls "$1" /proc/[0-9]*/cgroup | sort -t/ -k3 -n | head -n 1)
  STEPSHELL_TARGET=${found%/cgroup}
fi
# Takes its environment, less what would break this image's own programs.
take='for v; do case $v in PATH=* | HOME=* | PWD=* | TERM=* | LD_* | STEPSHELL_*) ;; *) command export "$v" ;; esac; done; export -p'
eval "$({ xargs -0 sh -c "$take" sh <"$STEPSHELL_TARGET/environ"; } 2>/dev/null)"
export STEPSHELL_TARGET
[ -z "$2" ] || echo "stepshell: this is a debug container. The files of $2 are under $STEPSHELL_TARGET/root"
shift 2
exec "$@"

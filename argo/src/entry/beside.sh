# shellcheck shell=sh
# In a debug container: finds the target's process, by the container id in $1 if the pod shares processes, then runs the rest.
export STEPSHELL_TARGET=/proc/1
if [ -n "$1" ]; then
  found=$(grep -ls "$1" /proc/[0-9]*/cgroup | sort -t/ -k3 -n | head -n 1)
  STEPSHELL_TARGET=${found%/cgroup}
fi
shift
exec "$@"

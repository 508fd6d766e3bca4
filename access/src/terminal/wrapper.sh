#!/bin/sh
# stepshell runs a terminal's command
export STEPSHELL_SESSION="$0"
[ "$1" = 0 ] || stty rows "$1" cols "$2" 2>/dev/null
shift 2
trap : INT QUIT
printf '\036%s' "$0"
"$@"
code=$?
stty -isig 2>/dev/null
printf '\036%s%03d' "$0" $code
while read -r _; do :; done
exit $code

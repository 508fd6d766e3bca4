#!/bin/sh
# stepshell runs a terminal's command
# $0: the terminal's mark. $1, $2: rows and columns, or 0 if unknown. Then the command.
# Prints a token (byte 036 and the mark), the command's output, the token again and a
# three-digit code. It then stays until hung up, so that none of that is dropped.
export STEPSHELL_SESSION="$0"
[ "$1" = 0 ] || stty rows "$1" cols "$2" 2>/dev/null
shift 2
# Ctrl-C is for the command alone, and afterwards must not flush the output.
trap : INT QUIT
printf '\036%s' "$0"
"$@"
code=$?
stty -isig 2>/dev/null
printf '\036%s%03d' "$0" $code
while read -r _; do :; done
exit $code

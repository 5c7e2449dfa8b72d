#!/bin/sh
# A site's command, with one outage and one Ctrl-C for its relay. Each comes when the site has taken a turn, and loses the
# response. The folder gets the start of every request that reached the site.
weft=$1 folder=$2 outage_at=$3 outage_seconds=$4 interrupt_at=$5
cd "$folder" || exit

# However short, the outage outlasts the relay's first five repeats.
if [ -e down_until ] && { [ "$(wc -l <refused)" -lt 5 ] || [ "$(date +%s)" -le "$(cat down_until)" ]; }; then
  echo >>refused
  echo "No route to host" >&2
  exit 255
fi

while head -n 1 >request && [ -s request ]; do
  cut -d , -f 1,2 request >>requests
  "$weft" step --home b <request >response
  case $(($(wc -l <requests))) in
  "$outage_at")
    : >refused
    echo $(($(date +%s) + outage_seconds)) >down_until
    exit 255
    ;;
  "$interrupt_at")
    # A shell that starts the tests in the background has them ignore the first signal.
    kill -INT $PPID
    kill -TERM $PPID
    exit
    ;;
  esac
  cat response
done

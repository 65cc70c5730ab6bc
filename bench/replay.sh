#!/bin/sh
# Prints the simulated figures of docs/performance.md. Usage: replay.sh CHIPHOURS_BINARY TRACE_FOLDER
set -eu
[ -d "$2" ] || { echo "$2 is absent: the traces are other people's data, and are kept outside the project" && exit; }
binary=$1 conversation=$2/azure_llm_2023_conv.csv

replay() {
  echo "# $*"
  "$binary" replay "$@" --load 0.85 --policy predicted,least-in-flight,kthena --format csv | cut -d, -f1,3-5,8,10
}
for change in "" --cold-replicas=2; do
  replay "$conversation" --arrivals poisson $change
  replay "$2/azure_llm_2023_code.csv" --arrivals poisson --slo ttft=2s,tpot=200ms $change
  replay "$2/mooncake_conversation.jsonl" --arrivals poisson --slo ttft=10s,tpot=100ms $change
done
replay "$conversation" --arrivals poisson --slow-replicas 1
replay "$conversation" --arrivals poisson --no-stream
replay "$conversation"
replay "$conversation" --shed

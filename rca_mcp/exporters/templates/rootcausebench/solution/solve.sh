#!/bin/sh
cp "$(dirname "$0")/answer.json" "${RCA_ROOT:-}/workdir/answer.json"

#!/usr/bin/env bash
# How the ready models were made: make.sh WORK, from the top of a checkout, with the `neural` extra installed and
# GRAPHNER_DATA as in docs/contributing.md. Word vectors and teachers that WORK already holds are used again.
set -euo pipefail
work=$1 data=$GRAPHNER_DATA lexicons=$GRAPHNER_DATA/lexicons

teacher() {
  [ -e "$work/$1/model.json" ] || graphner train "${@:2}" --model "$work/$1" --method voter \
    --config conf/voter-neural.toml --vectors "$work/vectors" --lexicon "$lexicons/mesh-chemicals.tsv.gz"
}

student() {
  graphner distil "${@:2}" --model "graphner_spark/ready/$1" --teacher "$work/$1" \
    --unlabelled "$data/unlabelled" --vectors "$work/vectors" --no-graph
}

[ -e "$work/vectors" ] || graphner embed "$data/unlabelled" --out "$work/vectors"

gene=("$data/bc2gm/train" --lexicon "$lexicons/hgnc.tsv.gz")
teacher gene "${gene[@]}"
student gene "${gene[@]}" --max-mb 13.5

disease=("$data"/bc5cdr/CDR_{Training,Development}Set.PubTator.txt)
teacher disease "${disease[@]}" --lexicon "$lexicons/chebi.tsv.gz"
student disease "${disease[@]}" --types Disease --max-mb 10

chemical=("$data"/chemdner/{training,development}.abstracts.txt --lexicon "$lexicons/chebi.tsv.gz")
teacher chemical "${chemical[@]}"
student chemical "${chemical[@]}" --max-mb 14.9

#!/bin/sh
# Installs the site that was uploaded beside this script.
set -eu
stage=$(dirname "$0")
mkdir -p "$1/site"
cp "$stage/index.html" "$1/site/"

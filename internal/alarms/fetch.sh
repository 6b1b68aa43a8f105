#!/usr/bin/env bash
# Usage: fetch.sh SAMPLE DIR
#
# Unpacks each release that SAMPLE lists as DIR/PACKAGE/NN-VERSION. A line of
# SAMPLE is a registry (go, npm or deb), a package, and its versions in order.
# For deb the versions are suites, and apt needs a source for each.
set -euo pipefail
sample=$(realpath "$1")
mkdir -p "$2"
cd "$2"

unpack() { # REGISTRY PACKAGE VERSION, into ./tree
	case $1 in
	go) cp -r --no-preserve=mode "$(go mod download -json "$2@$3" | sed -n 's/.*"Dir": "\(.*\)",/\1/p')" tree ;;
	npm) mkdir tree && tar -xzf "$(npm pack --silent "$2@$3")" -C tree --strip-components 1 ;;
	deb) # Rust and Python packages hold their source.
		apt-get download -qq "$2/$3" && dpkg-deb -x ./*.deb all
		if [ -d all/usr/share/cargo ]; then mv all/usr/share/cargo/registry/* tree; else mv all/usr/lib/python3/dist-packages tree; fi ;;
	*) echo "unknown registry $1" >&2 && false ;;
	esac
}

while read -r registry package versions; do
	n=10
	for version in $versions; do
		release=$PWD/$registry-${package//\//_}/$((n++))-$version
		[ -d "$release" ] && continue
		mkdir -p "${release%/*}"
		scratch=$(mktemp -d)
		(cd "$scratch" && unpack "$registry" "$package" "$version" </dev/null && mv tree "$release")
		rm -rf "$scratch"
	done
done <"$sample"

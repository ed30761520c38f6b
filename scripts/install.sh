#!/bin/sh
# Installs the binary for this system from a release: install.sh RELEASE_URL [FOLDER]
set -eu
release=${1:?"give the address of a release's files, such as https://github.com/OWNER/NAME/releases/latest/download"}
folder=${2:-$HOME/.local/bin}

case $(uname -sm) in
"Linux x86_64") target=x86_64-unknown-linux-musl ;;
"Linux aarch64") target=aarch64-unknown-linux-musl ;;
"Darwin x86_64") target=x86_64-apple-darwin ;;
"Darwin arm64") target=aarch64-apple-darwin ;;
MINGW*x86_64 | MSYS*x86_64) target=x86_64-pc-windows-msvc ;;
*) echo "there is no binary for $(uname -sm); build one with cargo install" >&2 && exit 1 ;;
esac

mkdir -p "$folder"
folder=$(cd "$folder" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

archive=cloudlane-$target.tar.gz
curl --fail --silent --show-error --location --output "$archive" "$release/$archive"
curl --fail --silent --show-error --location --output sums "$release/cloudlane-$target.sha256"
sum=$(openssl dgst -sha256 -r "$archive" | cut -d' ' -f1)
grep -qx "$sum [ *]$archive" sums || { echo "$archive does not match its checksum" >&2 && exit 1; }

tar -xzf "$archive"
if [ -f cloudlane.exe ]; then mv cloudlane.exe "$folder/"; else mv cloudlane "$folder/"; fi
echo "Installed $("$folder/cloudlane" --version) in $folder"

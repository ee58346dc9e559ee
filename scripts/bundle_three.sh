#!/bin/sh
# Rebuild panosynth/report/assets/three.min.js with only the parts of three.js that the page names.
# Needs Node.js. Run it after changing the version here, or using a new THREE.Name in scenes.js.
set -eu
assets=$(cd "$(dirname "$0")/../panosynth/report/assets" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

npm install --silent --prefix . three@0.188.0 esbuild@0.28.2
names=$(grep -oE 'THREE\.[A-Za-z0-9]+' "$assets/scenes.js" | cut -d. -f2 | grep -v OrbitControls | sort -u | paste -sd, -)
cat > entry.js <<EOF
export { $names } from "three";
export { OrbitControls } from "three/addons/controls/OrbitControls.js";
EOF
npx esbuild entry.js --bundle --minify --global-name=THREE --outfile="$assets/three.min.js"
cp node_modules/three/LICENSE "$assets/three.LICENSE"

#!/usr/bin/env bash
# Drive a real Blender window through a whole job, and leave screenshots in build/window. Needs root and debootstrap.
# The bpy wheel cannot open a window, so this uses Debian 13's Blender 4.3 in a chroot at $1.
set -euo pipefail
cd "$(dirname "$0")/.."
root=${1:?give a folder for the chroot}
inside() { chroot "$root" /usr/bin/env -i HOME=/root PATH=/usr/bin:/bin LANG=C.UTF-8 "$@"; }

if [ ! -x "$root/usr/bin/blender" ]; then
  debootstrap --variant=minbase trixie "$root"
  chroot "$root" sh -c 'apt-get update && apt-get install -y --no-install-recommends \
    blender python3-numpy libopenblas0 python3-requests libgl1-mesa-dri libglx-mesa0 libegl1 xvfb xauth'
fi
rm -rf "$root/job" "$root/root/.config/blender" build/window
mkdir -p "$root/job" build/window
.venv/bin/python tools/build_extension.py --platform linux-x64 --output "$root/job" --oldest 4.3.0
cp demo/source.glb demo/target.ply tools/drive_window.py "$root/job"
inside blender --command extension install-file -r user_default "/job/$(basename "$root"/job/*.zip)"
# Blender 4.3 lacks this option of a property.
sed -i '/PATH_SUPPORTS_BLEND_RELATIVE/d' "$root"/root/.config/blender/*/extensions/user_default/meshkin/addon/ui/properties.py
inside blender -b --python-exit-code 1 --python-expr 'import bpy
bpy.ops.preferences.addon_enable(module="bl_ext.user_default.meshkin")
bpy.context.preferences.view.show_splash = False
bpy.ops.wm.save_userpref()'
status=0
inside timeout 400 xvfb-run -a -s '-screen 0 1400x900x24 -fbdir /job' \
  blender -noaudio --enable-event-simulate -p 0 0 1400 900 --python /job/drive_window.py || status=$?
for shot in "$root"/job/*.xwd; do convert "xwd:$shot" "build/window/$(basename "$shot" .xwd).png"; done
exit $status

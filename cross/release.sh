# The board's half of deploying: `release.sh FOLDER STEP [ARGUMENT]`. It needs only BusyBox.
#
#   FOLDER/current                 a link to the release in use; replaced by one rename
#   FOLDER/releases/N/             a bundle, never changed once it is here
#   FOLDER/releases/N/.previous    the link that was current before it
#   FOLDER/staging-ID/             a release on its way; the next deployment clears away any that was cut off

fail() { echo "$1" >&2; exit 1; }

verify() { (cd "$1" && sha256sum -c "$2") >/dev/null 2>&1 || fail "$3"; }

# `mv link current` would move the link into the release, and old BusyBox has no `mv -T`.
switch_to() {
    rm -rf .next
    mkdir .next
    ln -s "$1" .next/current
    sync
    mv -f .next/current .
    sync
    rmdir .next
}

# Reads the new checksums. Starts from hard links to the current release, and prints which of its files are right,
# then a NUL, then the name of each that it has.
step_stage() {
    # Renamed first, so that a deployment still under way cannot activate half of its files.
    for other in staging-*; do [ ! -e "$other" ] || mv "$other" "dropped-$other"; done
    rm -rf dropped-*
    mkdir "$1"
    [ ! -d current ] || cp -al current/. "$1"
    cd "$1"
    rm -f SHA256SUMS .previous
    cat >SHA256SUMS
    LC_ALL=C sha256sum -c SHA256SUMS 2>/dev/null || true
    printf '\0'
    find . ! -type d -print0
}

# Reads names. Unlinking them first keeps tar from writing through a link into the current release.
step_remove() { cd "$1"; xargs -0 rm -f; }

# Reads an archive of the other files, with their checksums in `.sent`.
step_unpack() {
    (cd "$1" && gzip -d | tar -xf -)
    verify "$1" .sent "the copy does not match its checksums"
    rm "$1/.sent"
}

step_python() { staging=$1; shift; exec "./$staging/run-python" "$@"; }

step_discard() { rm -rf "$1"; }

step_activate() {
    last=$(ls releases | sort -n | tail -n 1)
    release=releases/$((${last:-0} + 1))
    before=$(readlink current || true)
    echo "$before" >"$1/.previous"
    mv "$1" "$release"
    switch_to "$release"
    for old in releases/*; do
        [ "$old" = "$release" ] || [ "$old" = "$before" ] || rm -rf "$old"
    done
    echo "${release#*/}"
}

step_current() { release=$(readlink current); echo "${release#*/}"; }

step_rollback() {
    before=$(cat current/.previous 2>/dev/null || true)
    [ -d "$before" ] || fail "$PWD has no earlier release"
    verify "$before" SHA256SUMS "the earlier release $PWD/$before is damaged"
    switch_to "$before"
    echo "${before#*/}"
}

folder=$1
step=$2
shift 2
case $folder in /*) ;; *) folder=./$folder ;; esac
if [ "$step" = stage ] && [ ! -e "$folder/.armlet-1" ]; then
    [ ! -d "$folder" ] || [ -z "$(ls -A "$folder")" ] || fail "$folder holds files that this Armlet did not deploy"
    mkdir -p "$folder"
    : >"$folder/.armlet-1" # the version of this layout
fi
[ -e "$folder/.armlet-1" ] || fail "nothing is deployed in $folder"
cd "$folder"
mkdir -p releases
"step_$step" "$@"

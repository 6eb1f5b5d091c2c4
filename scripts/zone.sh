# shellcheck shell=sh
# Sets TZ, since a container can't see the host's time zone.
zone=$(readlink /etc/localtime) || true
case $zone in */zoneinfo*/*) export TZ="${TZ:-${zone#*/zoneinfo*/}}" ;; esac

# shellcheck shell=bash
# each_module COMMAND: for each line of modules.txt, writes module.ptx and runs COMMAND TEXT MESSAGE.
each_module() {
  local dialect text message
  while IFS='|' read -r dialect text message <&3; do
    read -ra dialect <<<"$dialect"
    printf '.version %s\n.target %s\n.address_size 64\n%s\n.visible .entry k { ret; }\n' "${dialect[@]}" "$text" >module.ptx
    "$1" "${dialect[*]}$text" "${message# }"
  done 3< <(grep -v '^#' "$T/validate/modules.txt")
}
